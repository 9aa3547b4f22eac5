import random
import socket
import threading
from itertools import count
from types import SimpleNamespace

import pytest

from gsd_debug.agents.tools.experiment_record import summary_of
from gsd_debug.lab.suites.check import Checks, run_check
from gsd_debug.lab.verification.chance import LUCK
from gsd_debug.lab.verification.experiment import _repeating_command, run_experiment
from gsd_debug.lab.verification.grading import Experiment, grade
from gsd_debug.lab.workspace.view import Finished
from gsd_debug.lab.workspace.workspace import open_workspace
from gsd_debug.state.baseline import WHOLE_RUN
from gsd_debug.state.location import Location
from support.calculator import ADD, BUGGY, COMMAND, DOUBLE, FILES, FIXED, TESTS, with_test
from support.node import TOOLS
from support.suites import need
from support.variants import tree_of

slow = pytest.mark.slow

REPRO = "import calc\nassert calc.add(1, 2) == 3\n"
TARGETED = Checks(COMMAND, (ADD,))
REPRODUCED = Checks(repro_command="python repro.py")
UNWATCHED = Checks(repro_command="python -S repro.py")  # No probe gets into such a process.
IN_ADD = Location("calc.py", 2)


@pytest.fixture(autouse=True)
def one_run_a_side(monkeypatch):
    monkeypatch.setattr("gsd_debug.lab.verification.experiment.STEADY_SECONDS", 0)
    monkeypatch.setattr("gsd_debug.lab.verification.reruns.RERUN_SECONDS", 0)


def experiment(repo, edits, checks=TARGETED, files=None, cited=IN_ADD, sandbox="off"):
    repo.commit(FILES | {"repro.py": REPRO} | (files or {}))
    launches = []
    with open_workspace(repo.project, sandbox=sandbox) as workspace:
        edits = {path: text.encode() for path, text in edits.items()}
        found = run_experiment(tree_of(workspace, checks, launches.append), edits, cited)
    assert not repo.git("status", "--porcelain")
    found.launches = [each.removeprefix("Running ").partition(" (")[0] for each in launches]
    return told(found, checks)


def told(found, checks):
    """With its words, and its grade if a sceptic agrees."""
    found.proof, found.summary = grade(found, upheld=True), summary_of(found, checks)
    return found


@slow
def test_the_check_fails_passes_and_fails_again_in_few_launches(repo, sandbox, monkeypatch):
    monkeypatch.setattr("gsd_debug.lab.verification.experiment.STEADY_SECONDS", 600)
    background = {"test_calc.py": with_test("test_other", "assert False")}
    found = experiment(repo, {"calc.py": FIXED}, files=background, sandbox=sandbox)
    assert (found.proof, found.command, grade(found, upheld=None)) == ("proven", COMMAND, "unconfirmed")
    assert found.summary == (
        "The check fails without the edits, passes with them and fails again without them; "
        "it runs the edited lines; no other test gets worse."
    )
    assert found.launches == [
        *("the check without the edits", "the check with the edits", "the check to see which lines it runs"),
        *("the check without the edits", "the check with the edits", "the check with the edits"),
        *("the whole suite without the edits", "the whole suite with the edits"),
    ]


def test_a_sceptic_cannot_make_up_for_an_experiment():
    experiments = [None, Experiment("environment"), Experiment("holds", doubt="other-check"), Experiment("harms")]
    assert [grade(each, upheld=True) for each in experiments] == ["supported"] * 3 + ["unconfirmed"]


@slow
def test_a_suite_without_tests_is_not_said_to_vouch_for_the_edits(repo):
    checks = Checks(COMMAND, repro_command=UNWATCHED.repro_command)
    found = experiment(repo, {"calc.py": FIXED}, checks, {"test_calc.py": ""})
    assert found.proof == "proven" and "could not show whether anything gets worse (no tests ran)" in found.summary
    assert "whether it runs the edited lines could not be seen" in found.summary


@slow
@pytest.mark.parametrize(
    ("edited", "checks", "finding", "words"),
    [
        (BUGGY.replace("a - b", "a * b"), TARGETED, "still-fails", "still fails."),
        (BUGGY.replace("a - b", "a * b"), UNWATCHED, "still-fails", "could not be seen"),
        (BUGGY + "VERSION = 1\n", TARGETED, "still-fails", "still fails."),
        (BUGGY.replace("a - b", "3 if b else 0").replace("n * 2", "n * 3"), TARGETED, "holds", "no other test"),
        (BUGGY.replace("n * 2", "n + n"), TARGETED, "never-ran", "the check never ran the edited lines."),
        (BUGGY.replace("    return a", "    if not a:\n        a = 1\n    return a"), REPRODUCED, "still-fails", ""),
        (FIXED, Checks(repro_command="echo 500 from the server; false"), "never-ran", "such as a running server"),
        (FIXED, Checks(repro_command="grep -q 'a + b' calc.py"), "gamed", "reads its text and does not run it"),
        (FIXED.replace("a + b", "a +"), REPRODUCED, "cannot-run", "SyntaxError"),
        (FIXED, Checks(COMMAND), "no-check", "no target test"),
        (FIXED, Checks(repro_command="true"), "passes-without", "passes without the edits"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_only_a_check_that_tried_the_edits_refutes_them(repo, edited, checks, finding, words):
    found = experiment(repo, {"calc.py": edited}, checks)
    assert (found.finding, words in found.summary) == (finding, True), found.summary
    assert found.summary.startswith("Could not be tested") == (found.outcome == "untested")


@slow
@pytest.mark.parametrize("checks", [TARGETED, REPRODUCED])
def test_a_service_that_cannot_be_reached_refutes_nothing(repo, checks):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        connects = f"__import__('socket').create_connection({closed.getsockname()}) and a + b"
        found = experiment(repo, {"calc.py": BUGGY.replace("a - b", connects)}, checks)
    assert found.outcome == "untested" and "the environment failed (ConnectionRefusedError" in found.summary


@slow
def test_a_function_that_runs_only_on_import_counts_as_run(repo):
    files = {"calc.py": BUGGY + "SUM = add(1, 2)\n", "test_calc.py": TESTS.replace("calc.add(1, 2)", "calc.SUM")}
    found = experiment(repo, {"calc.py": FIXED + "SUM = add(1, 2)\n"}, files=files)
    assert (found.proof, found.reach) == ("proven", "ran")


@slow
def test_needed_edits_that_break_another_test_are_refuted(repo):
    files = {"calc.py": BUGGY.replace("n * 2", "add(n, -n)")}
    found = experiment(repo, {"calc.py": files["calc.py"].replace("a - b", "a + b")}, files=files)
    assert found.outcome == "refuted" and DOUBLE in found.summary and "0 != 4" in found.output


@slow
def test_edits_are_cut_down_to_what_the_check_and_the_passing_tests_need(repo):
    buggy = BUGGY.replace("n * 2", "add(n, -n)") + "RATE = 20\n"
    needed = buggy.replace("a - b", "a + b").replace("-n", "n")
    found = experiment(repo, {"calc.py": needed.replace("20", "0"), "notes.txt": "Done"}, files={"calc.py": buggy})
    assert (found.proof, found.needed) == ("proven", {"calc.py": needed.encode(), "notes.txt": None})


@slow
def test_an_edit_that_is_not_needed_does_not_vouch_for_its_function(repo):
    found = experiment(repo, {"calc.py": FIXED.replace("n * 2", "2 * n")}, cited=Location("calc.py", 6))
    assert (found.proof, found.elsewhere) == ("supported", ["calc.py:2 in add"])
    assert found.launches.count("the whole suite with 1 of the 2 edits") == 1


@slow
@pytest.mark.parametrize(
    ("edits", "checks", "line", "why"),
    [
        ({"test_calc.py": TESTS.replace("2), 3", "2), -1")}, TARGETED, 8, "changes the check"),
        ({"repro.py": "pass\n"}, REPRODUCED, 2, "changes the check"),
        ({"calc.py": BUGGY.replace("a - b", "3 if (a, b) == (1, 2) else a - b")}, TARGETED, 2, "singles out"),
    ],
)
def test_edits_that_game_the_check_prove_nothing(repo, edits, checks, line, why):
    found = experiment(repo, edits, checks, cited=Location(*edits, line))
    assert (found.proof, found.outcome, [*found.elsewhere]) == ("supported", "untested", []) and why in found.summary


@slow
@pytest.mark.parametrize(("ending", "proof"), [("print(total)", "proven"), ("assert total == 3", "supported")])
def test_the_repro_command_may_run_the_faulty_program_unless_that_checks_itself(repo, ending, proof):
    program, checks = f"total = sum([1, '2'])\n{ending}\n", Checks(repro_command="python checkout.py")
    edits = {"checkout.py": program.replace("'2'", "2")}
    assert experiment(repo, edits, checks, {"checkout.py": program}, Location("checkout.py", 1)).proof == proof


@slow
def test_a_bare_exit_status_is_a_check_and_a_slow_one_runs_once_with_the_edits(repo):
    found = experiment(repo, {"calc.py": FIXED}, Checks("python repro.py", (WHOLE_RUN,)))
    assert (found.proof, found.reach, found.command) == ("proven", "ran", "python repro.py")
    assert sum("with the edits" in each for each in found.launches) == 1
    assert sum("without the edits" in each for each in found.launches) == 2  # The second is to see it fail again.


def simulated(repo, monkeypatch, outcome, edit="a + b  + 0 * random()", checks=None):
    """An experiment with no processes: `outcome(is_edited)` gives each run's exit status and seconds."""
    monkeypatch.undo()
    monkeypatch.setattr("gsd_debug.lab.verification.reach.Watcher.reach", "ran")
    monkeypatch.setattr("gsd_debug.lab.verification.reach.Watcher.lines_run", None)
    monkeypatch.setattr("gsd_debug.lab.verification.experiment.find_gaming", lambda *_: [])

    def overlaid(changes, _):
        def run(_):
            status, seconds = outcome(changes["calc.py"] != BUGGY.encode())
            return Finished(int(status), "", seconds)

        return SimpleNamespace(check=lambda before=None: run_check(SimpleNamespace(run=run), checks))

    checks = checks or Checks(repro_command="work")
    tree = SimpleNamespace(workspace=SimpleNamespace(project=repo.project), checks=checks, overlaid=overlaid)
    tree.cancel = threading.Event()
    edits = {"calc.py": BUGGY.replace("a - b", edit).encode()}
    return lambda: told(run_experiment(tree, edits, IN_ADD, has_failed=True), checks)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "fewest", "most"),
    [(1, 0.1, 0, LUCK), (0.5, 0.5, 0, LUCK), (0.1, 0.1, 0, LUCK), (0.3, 0, 1, 1), (0.1, 0, 0.97, 1)],
)
def test_how_often_a_change_in_the_failure_rate_is_proven(repo, monkeypatch, before, after, fewest, most):
    repo.write(FILES)
    dice, trials = random.Random(1), 100
    run = simulated(repo, monkeypatch, lambda edited: (dice.random() < (after if edited else before), 0.01))
    share = sum(run().proof == "proven" for _ in range(trials)) / trials
    sampling_error = 2 * (most * (1 - most) / trials) ** 0.5
    assert fewest <= share <= most + sampling_error


@pytest.mark.parametrize(
    ("every", "seconds", "finding", "words"),
    [
        (
            (4, 0),
            0.01,
            "holds",
            "5 of 20 runs without the edits and 0 of 29 with them, which luck alone does 0.8%",
        ),
        (
            (1, 0),
            0.01,
            "holds",
            "29 times in a row, which has a 4.7% chance of missing a failure that comes one run in ten",
        ),
        (
            (1, 0),
            5,
            "holds",
            "4 times in a row, which has a 65.6% chance of missing a failure that comes one run in ten",
        ),
        ((1, 10), 0.01, "rarer", "failed 5 of 5 runs without the edits and 2 of 29 with them"),
        ((2, 2), 0.01, "still-fails", "failed 5 of 10 runs without the edits and 5 of 10 with them"),
        ((4, 0), 30, "too-few-runs", "and 0 of 4 with them"),
        ((-1, 0), 0.01, "does-not-return", "something outside the files has changed"),
    ],
)
def test_rates_are_reported_before_and_after(repo, monkeypatch, every, seconds, finding, words):
    """Without the edits and with them, every so-manyth run fails: 0 for none, and -1 for the first alone."""
    repo.write(FILES)
    runs = [count(1), count(1)]

    def outcome(edited):
        number, period = next(runs[edited]), every[edited]
        return (number == 1 if period < 0 else period and number % period == 0), seconds

    found = simulated(repo, monkeypatch, outcome)()
    assert (found.finding, words in found.summary) == (finding, True), found.summary


def test_a_proof_of_slowness_shows_before_and_after(repo, monkeypatch):
    repo.write(FILES)
    checks = Checks(repro_command="work", faster_than=2)
    found = simulated(repo, monkeypatch, lambda edited: (0, 0.5 if edited else 3), checks=checks)()
    assert found.proof == "proven" and "3.00 s before and 0.50 s after" in found.summary


@pytest.mark.parametrize(
    ("command", "selects"),
    [("pytest -q", True), ("uv run python -m pytest", True), ("pytest -q .", False), ("make pytest", False)],
)
def test_the_repeating_command_names_the_targets_only_where_that_selects_them(tmp_path, command, selects):
    repeating = _repeating_command(tmp_path, Checks(command, ("a.py::b",)), SimpleNamespace(run=True))
    assert repeating == command + " a.py::b" * selects


def timed(*timings):
    """A view whose commands succeed in these times."""
    remaining = iter(timings)
    return SimpleNamespace(run=lambda _: Finished(0, "", next(remaining)))


@pytest.mark.parametrize(("timings", "state", "seconds"), [((9, 1, 1), "passes", 1), ((3, 1, 5), "fails", 3)])
def test_one_timing_does_not_decide(timings, state, seconds):
    result = run_check(timed(*timings), Checks(repro_command="work", faster_than=2))
    assert (result.state, result.seconds) == (state, seconds)


OTHER_LANGUAGES = {
    "node": (
        Checks("node --test", ("calc.test.js",)),
        "exports.add = (a, b) => {\n  return a - b;\n};\nexports.double = (n) => {\n  return n * 2;\n};\n",
        "calc.js",
        {
            "calc.test.js": 'require("node:test")("adds", () => {\n'
            '  require("assert").equal(require("./calc").add(1, 2), 3);\n});\n'
        },
    ),
    "go": (
        Checks("go test ./...", ("calc::TestAdd",)),
        "package calc; func Add(a, b int) int {\n\treturn a - b\n}\nfunc Double(n int) int {\n\treturn n * 2\n}\n",
        "calc.go",
        {
            "go.mod": "module calc\n",
            "calc_test.go": 'package calc\nimport "testing"\n'
            "func TestAdd(t *testing.T) { if Add(1, 2) != 3 { t.Fail() } }",
        },
    ),
}


@slow
@pytest.mark.parametrize("program", OTHER_LANGUAGES)
def test_other_runtimes_tell_whether_the_edited_lines_ran(repo, program, monkeypatch):
    need(program)
    if (warm := TOOLS / "go/cache").exists():
        monkeypatch.setenv("GOCACHE", str(warm))
    checks, source, path, files = OTHER_LANGUAGES[program]
    repo.commit(files | {path: source})
    with open_workspace(repo.project, sandbox="off") as workspace:
        found = [
            run_experiment(tree_of(workspace, checks), {path: source.replace(*edit).encode()}, Location(path, 2))
            for edit in (("a - b", "a + b"), ("n * 2", "n + n"))
        ]
    assert [(each.proves, each.reach) for each in found] == [(True, "ran"), (False, "never")]


@slow
def test_a_part_of_the_edits_that_hangs_is_not_waited_for(repo, monkeypatch):
    monkeypatch.setattr("gsd_debug.lab.verification.experiment.CUTTING_SECONDS", 2)
    files = {"calc.py": f"import time, gate\n{BUGGY}", "gate.py": "SECONDS = 600\n"}
    waits = files["calc.py"].replace("a - b", "time.sleep(gate.SECONDS) or a + b")
    found = experiment(repo, {"calc.py": waits, "gate.py": "SECONDS = 0\n"}, REPRODUCED, files, Location("calc.py", 3))
    assert (found.outcome, sorted(found.needed)) == ("holds", ["calc.py", "gate.py"])
