"""Scripts, workflows and MCP clients written against the released `gsd` command."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from release import harness, surface
from release.harness import CHECKS, FILE, SLUG, TARGET, gsd, load, lost, model, new_project, restore, write

from gsd_debug.agents.roles import DEBUGGER, FIXER, SCEPTIC
from support.server import HttpError, Stall, call

COMMANDS = load("surface/commands.json")
# A value that each setting takes, but for those that name files.
SETTINGS = {
    "mode": "find_and_fix",
    "on_root_cause": "fix",
    "test_command": harness.TEST_COMMAND,
    "test_timeout": 60,
    "repro_command": "python -c 'import cart; assert cart.total([1])'",
    "faster_than": 60,
    "failing": TARGET,
    "max_iterations": 2,
    "category_order": "runtime,compile",
    "no_commit": True,
    "evidence_seconds": 0,
    "good": "HEAD",
    "model": "claude-all",
    "effort": "low",
    "no_model": False,
    "agents": 1,
    "max_cost": 50,
    "max_turns": 20,
    "context_tokens": 100_000,
    "stall_seconds": 60,
    **{f"{role}_model": f"claude-{role}" for role in harness.TURNS},
    **{f"{role}_effort": "medium" for role in harness.TURNS},
}
NOT_FROM_FILES = {"provider": "anthropic", "yes": True, "sandbox": "off", "allow_network": False}
FREE_TEXT = ("_command", "failing", "good", "model")

# One interpreter for many command lines, through the released entry point.
MANY = """
import json, os, sys
from gsd_debug.orchestrator.cli.main import main
statuses, usual = [], dict(os.environ)
for arguments, variables in json.loads(sys.argv[1]):
    os.environ.clear()
    os.environ.update(usual | variables)
    sys.argv = ["gsd", *arguments]
    try:
        main()
    except SystemExit as ending:
        statuses.append(int(ending.code or 0))
with open("statuses.json", "w") as file:
    json.dump(statuses, file)
"""


def unexpected(root, runs):
    """Those of the runs (exit status, arguments, variables) that end otherwise."""
    lines = json.dumps([run[1:] for run in runs])
    subprocess.run([sys.executable, "-c", MANY, lines], cwd=root, input=b"", capture_output=True, check=True)
    statuses = json.loads((root / "statuses.json").read_text())
    return [(run, status) for run, status in zip(runs, statuses, strict=True) if status != run[0]]


def misfits(name, value):
    """Where a document lacks a key of its released schema, or has another type."""
    facts = load("surface/documents.json")
    types = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}

    def check(path, value):
        allowed = facts[path][0].removeprefix("type ").replace("number", "number|integer").split("|")
        if types.get(type(value), "null") not in allowed:
            yield f"{path} is {value!r}"
        elif isinstance(value, list):
            for item in value:
                yield from check(f"{path}[]", item)
        elif isinstance(value, dict):
            for parent, _, key in (each.rpartition(".") for each in facts):
                if parent == path and not key.endswith("[]"):
                    yield from check(f"{path}.{key}", value[key]) if key in value else [f"{path}.{key} is gone"]

    return list(check(name, value))


def test_every_command_takes_its_flags(tmp_path):
    runs = [(0, ["--version"], {}), (0, ["-h"], {}), (0, ["help", "debug"], {})]
    for command, flags in COMMANDS.items():
        given = [f"{flag}=x" if takes_a_value else flag for flag, takes_a_value in flags.items()]
        runs.append((0, [*command.split(), "--help", *given, "--no-input", "--no-model", "--yes"], {}))
        runs.append((4 if command == "loop guard" else 2, [*command.split(), "--help", "--never-a-flag"], {}))
    for flag, choices in COMMANDS["debug"].items():
        runs += [(0, ["debug", f"{flag}={choice}"], {}) for choice in choices.split("|") if "|" in choices]
    assert unexpected(new_project(tmp_path), runs) == []


def test_every_setting_keeps_its_name_as_a_flag_a_variable_and_a_key(tmp_path):
    runs = []
    for name, value in (SETTINGS | NOT_FROM_FILES).items():
        flag, variable = "--" + name.replace("_", "-"), f"GSD_{name.upper()}"
        runs.append((0, ["debug", flag if isinstance(value, bool) else f"{flag}={value}"], {variable: str(value)}))
        if name == "no_model" or not name.endswith(FREE_TEXT):  # Only a variable that is read can be refused.
            runs.append((2, ["debug"], {variable: "nonsense"}))
    runs.append((2, ["debug"], {"GSD_RECORD": "new.jsonl", "GSD_REPLAY": "old.jsonl"}))
    assert unexpected(new_project(tmp_path), runs) == []

    table = "".join(f"{name} = {json.dumps(value)}\n" for name, value in (SETTINGS | {"junit": ["ci.xml"]}).items())
    write(tmp_path, {"gsd.toml": table, "pyproject.toml": '[tool.gsd.roles.sceptic]\neffort = "low"\n'})
    assert gsd(tmp_path, "debug") == []
    write(tmp_path, {"pyproject.toml": "[tool.gsd]\nyes = true\n"})
    assert misfits("failure", gsd(tmp_path, "debug", exits=2)) == []


@pytest.mark.slow
@pytest.mark.parametrize("place", ["variables", "gsd.toml"])
def test_settings_steer_a_session_whose_agents_have_their_tools(tmp_path, place):
    root = new_project(tmp_path)
    variables = NOT_FROM_FILES | (SETTINGS if place == "variables" else {})
    if place == "gsd.toml":
        write(root, {place: "".join(f"{name} = {json.dumps(value)}\n" for name, value in SETTINGS.items())})
    env = {f"GSD_{name.upper()}": str(value) for name, value in variables.items() if name != "good"}
    with model(debugger=[harness.NOTES, call("report_root_cause", **harness.CLAIM)]) as server:
        session = gsd(root, "debug", harness.DESCRIPTION, exits=3, env=server.env | env)

    accepted = surface.accepted_by_agent_tools(server.requests, DEBUGGER, FIXER, SCEPTIC)
    assert surface.broken(load("surface/agent-tools.json"), accepted) == []
    used = {(each.role, each.body["model"], each.body["output_config"]["effort"]) for each in server.requests}
    assert used == {(role, f"claude-{role}", "medium") for role in harness.TURNS}
    assert misfits("session", session) == []
    fix = {"verdict": "improved", "action": "kept", "files": ["cart.py"], "commit": None}
    expected = {"slug": SLUG, "file": FILE, "status": "fixed", "targets": [TARGET], "iterations": [fix]}
    expected |= {"root_cause": harness.CLAIM, "checkpoint": {"kind": "human-verify", "subject": "fix"}}
    assert lost(expected, session) == []
    assert SETTINGS["repro_command"] in (root / FILE).read_text()


def test_the_schemas_keep_their_titles_keys_and_types():
    assert surface.broken(load("surface/documents.json"), surface.documents()) == []


@pytest.mark.slow
def test_the_loop_commands_keep_their_documents_and_exit_statuses(tmp_path):
    def loop(command, schema, exits=0):
        document = gsd(tmp_path, "loop", command, *CHECKS, exits=exits)
        assert misfits(schema, document) == []
        return document

    new_project(tmp_path)
    assert loop("compare", "failure", exits=4)["exit_status"] == 4
    counts = {"total": 2, "passed": 1, "failed": 1, "skipped": 0, "categories": {"assertion": 1}}
    assert lost(counts | {"failures": [{"id": TARGET}]}, loop("baseline", "loop-baseline")) == []
    assert misfits("baseline", json.loads((tmp_path / ".debug/baseline.json").read_bytes())) == []
    assert lost([{"category": "assertion", "tests": [TARGET]}], loop("plan", "loop-plan")["steps"]) == []
    write(tmp_path, {"cart.py": harness.CART.replace("items", "things")})
    assert loop("compare", "loop-compare", exits=1)["new_failures"] == [harness.BYSTANDER]
    assert loop("guard", "loop-compare", exits=2)["verdict"] == "worse"
    assert lost({"baseline": counts, "final": {"failed": 2}}, loop("report", "loop-report")) == []


@pytest.mark.slow
def test_the_other_commands_keep_their_documents(tmp_path):
    def run(schema, *arguments):
        document = gsd(tmp_path, *arguments)
        assert misfits(schema, document) == []
        return document

    restore(tmp_path, "root-cause")
    assert run("evidence", "evidence", *CHECKS)["suspects"][0]["file"] == "cart.py"
    assert lost([{"slug": SLUG, "file": FILE, "status": "root_cause_found"}], run("sessions", "debug", "list")) == []
    assert run("session", "debug", "continue", SLUG, "--answer=manual", *CHECKS)["checkpoint"] is None
    run("health", "health")
    run("add-todo", "add-todo", SLUG)
    run("plan-phase", "plan-phase", "--gaps", SLUG)
    assert len([*tmp_path.glob(".planning/todos/pending/*.md"), *tmp_path.glob(".planning/phases/*/*-PLAN.md")]) == 2
    assert [each["status"] for each in run("sessions", "debug", "close", SLUG)] == ["resolved"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "status"), [(call("give_up", reason="No idea"), 1), (HttpError(401), 4), (Stall(), 130)]
)
def test_a_run_that_ends_badly_keeps_its_exit_status_and_its_session(tmp_path, reply, status):
    asked = threading.Event()
    with model(fixer=[lambda _: asked.set() or reply]) as server:
        command = [harness.GSD, "quick", harness.DESCRIPTION, *CHECKS, "--json"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=new_project(tmp_path), env=os.environ | server.env, **pipes) as process:
            if status == 130:
                assert asked.wait(120)
                process.send_signal(signal.SIGTERM)
            document = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, misfits("session", document)) == (status, [])
    assert (tmp_path / document["file"]).is_file()


def test_the_mcp_server_keeps_its_tools(tmp_path):
    saved = restore(tmp_path, "fixed")["status"]
    inspect = ("tools/call", {"name": "inspect_session", "arguments": {"slug": SLUG}})
    listing, inspected = surface.ask_mcp(tmp_path, ("tools/list", {}), inspect)
    assert surface.broken(load("surface/mcp-tools.json"), surface.mcp_tools(listing)) == []
    assert lost(saved, inspected["structuredContent"]) == []


def test_the_action_keeps_its_inputs_and_gives_its_outputs(tmp_path):
    released = load("surface/action.json")
    assert surface.broken(released, surface.action()) == []

    root, out = tmp_path / "project", tmp_path / "out"
    restore(root, "diagnosed")
    out.mkdir()
    result = gsd(root, "debug", "status", SLUG, "--report", out / "report.md", "--sarif", out / "report.sarif")
    write(out, {"result.json": json.dumps(result)})
    command = [sys.executable, "-I", "-m", "gsd_debug.orchestrator.reports.action", out]
    subprocess.run(command, cwd=root, env=os.environ | {"GITHUB_OUTPUT": str(tmp_path / "outputs")}, check=True)
    outputs = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
    assert {name.removeprefix("outputs.") for name in released if name.startswith("outputs.")} <= set(outputs)
    expected = {"outcome": "root-cause", "slug": SLUG, "proof": "proven", "file": "cart.py", "line": "2"}
    assert lost(expected | {"status": "root_cause_found", "root-cause": harness.CLAIM["summary"]}, outputs) == []
    assert all(map(os.path.isfile, (outputs["report"], outputs["sarif"], f"{outputs['artifact']}/{FILE}")))
