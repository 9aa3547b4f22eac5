"""The trial's harness: what it counts, what it keeps from the programs, and what the manual says of its results."""

import importlib
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import requests

from support.server import Server, call
from support.sessions import NOTE, RIGHT, UPHOLD, report

ROOT = Path(__file__).parent.parent
TRIAL = ROOT / "benchmarks" / "trial"
MODEL = "claude-opus-5-6"


@pytest.fixture
def trial(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: importlib.import_module(f"benchmarks.{name}")


@pytest.mark.slow
def test_a_live_run_is_counted_as_the_service_says_and_the_program_never_has_the_key(trial, cart, tmp_path):
    def lay_out(folder):
        subprocess.run(
            ["git", "clone", "-q", "-c", "user.name=A", "-c", "user.email=a@a", cart.root, folder], check=True
        )
        return "python -m unittest"

    def judge(folder):
        return trial("bugs").Judgement(["sum"] if "prices[1:]" in (folder / "cart.py").read_text() else [], [])

    case = trial("trial.cases").Case("cart", "library", False, "The total is low", ["cart.py::total"], lay_out, judge)
    look = call("run_command", command="cat /proc/*/environ; env")
    with Server([look, [NOTE, report(RIGHT, commit_subject="Count all")]]) as main, Server([UPHOLD]) as sceptic:
        upstream = trial("trial.meter").Upstream(main.url, sceptic.url, "the-users-own", live=True)
        result = trial("trial.runs").run(case, "gsd", tmp_path / "run", upstream, MODEL)
    asked = main.requests + sceptic.requests
    assert result.turns == ["run_command", "record_evidence report_root_cause", "give_verdict"]
    assert (result.fixed, result.proof, result.cause, result.cause_is_faulty) == (
        True,
        "proven",
        "cart.py::total",
        True,
    )
    assert result.tokens["output"] == sum(request.usage["output_tokens"] for request in asked)
    assert {request.headers["x-api-key"] for request in asked} == {"the-users-own"}
    assert "the-users-own" not in (tmp_path / "run" / "transcript.jsonl").read_text()


def test_the_limit_on_turns_is_the_proxys(trial, monkeypatch):
    meter = trial("trial.meter")
    monkeypatch.setattr(meter, "MOST_TURNS", 2)
    body = {"model": MODEL, "max_tokens": 10, "messages": [{"role": "user", "content": "x" * 4_000}]}
    with Server(lambda _: call("bash"), strict=False) as server, meter.Meter(meter.Upstream(server.url, "")) as proxy:
        statuses = [requests.post(f"{proxy.url}/v1/messages", json=body).status_code for _ in range(3)]
    assert (statuses, len(server.requests)) == ([200, 200, 400], 2)
    assert [turn.reply.tokens.input for turn in proxy.turns] == [pytest.approx(1_000, abs=5)] * 2


def test_a_missed_target_and_a_wrong_proof_are_told(trial):
    def result(program, turns, dollars, **fields):
        given = {"bug": "b", "kind": "race", "planted": True, "live": False, "fixed": True, "tokens": {}} | fields
        return trial("trial.runs").Result(program=program, turns=[""] * turns, dollars=dollars, **given)

    def met(ours, is_library=False):
        return [each[-1] for each in trial("trial.scores").totals([(ours, result("peer", 10, 1))], is_library)]

    assert met(result("gsd", 7, 0.6, proof="proven")) == [True] * 4
    assert met(result("gsd", 8, 0.61, proof="proven", fixed=False)) == [False] * 4
    assert met(result("gsd", 11, 1), is_library=True) == [True] * 4
    assert met(result("gsd", 12, 1.01), is_library=True) == [True, False, False, True]


def test_every_run_is_published_and_the_manual_gives_their_totals():
    names = tomllib.loads((TRIAL / "trial.toml").read_text())["bugs"]
    runs = [json.loads(line) for line in (TRIAL / "results.jsonl").read_text().splitlines()]
    assert sorted((run["bug"], run["program"]) for run in runs) == [
        (n, p) for n in sorted(names) for p in ("gsd", "peer")
    ]
    shown = subprocess.run([sys.executable, "-m", "benchmarks.trial"], cwd=ROOT, capture_output=True, text=True).stdout
    totals = [line.partition(": ")[2].split("  ")[0] for line in shown.splitlines() if " against " in line]
    manual = (ROOT / "docs" / "benchmarks.md").read_text().replace("**", "")
    assert len(totals) == 6
    assert [total for total in totals if total not in manual] == []
