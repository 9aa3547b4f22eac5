import re
from pathlib import Path

import pytest

from gsd_debug.lab.evidence import intermittent
from gsd_debug.lab.evidence.executions import record_tests
from gsd_debug.lab.evidence.instruments import Instruments
from gsd_debug.lab.evidence.targets import spelled_out
from gsd_debug.lab.languages.interface.probes import Coverage
from gsd_debug.lab.suites.check import Checks
from gsd_debug.lab.workspace.workspace import open_workspace
from gsd_debug.state.results import Result, SuiteRun
from gsd_debug.state.session import Symptoms
from support.suites import need
from support.variants import tree_of

pytestmark = pytest.mark.slow

PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest"
UNITTEST = "python -m unittest"
# `_rebate` returns a wrong value, so no trace holds it: only coverage can find it.
SHOP = {
    "shop.py": """
        class Order:
            def __init__(self, prices):
                self.prices = prices

            def __repr__(self):
                return "Order" if self.prices else "Empty"


        def _rebate(count):
            if count >= 3:
                return -5
            return 0


        def _postage(amount):
            if amount > 100:
                return 0
            return 4


        def total(order):
            amount = sum(order.prices)
            return amount - _rebate(len(order.prices)) + _postage(amount)


        def label(customer):
            name = customer["name"]
            return name.title()
    """,
    "test_shop.py": """
        import unittest
        from shop import Order, label, total

        class T(unittest.TestCase):
            def test_one(self):
                assert total(Order([10])) == 14

            def test_dear(self):
                assert total(Order([200])) == 200

            def test_three(self):
                order = Order([10, 10, 10])
                assert total(order) == 29
    """,
}
LABEL_TEST = """
    import unittest
    from shop import label

    class T(unittest.TestCase):
        def test_parcel_label(self):
            label({"name": None})
"""
THREE, LABEL = "test_shop.T.test_three", "test_label.T.test_parcel_label"


def gather(repo, checks, description="", sandbox="off", *, seconds=600, junit=(), **symptoms):
    steps = []
    with open_workspace(repo.project, sandbox=sandbox) as workspace:
        instruments = Instruments(tree_of(workspace, checks, steps.append), seconds=seconds, junit=junit)
        instruments.measure()
        return instruments.conclude(description, Symptoms(**symptoms), may_bisect=lambda: True), steps


def top(findings):
    return findings.suspects[0].function, findings.suspects[0].line


@pytest.mark.parametrize(("command", "test"), [(PYTEST, "test_shop.py::T::test_three"), (UNITTEST, THREE)])
def test_coverage_finds_a_function_that_is_in_no_trace(repo, sandbox, command, test):
    repo.commit(SHOP)
    findings, _ = gather(repo, Checks(command), sandbox=sandbox)
    assert findings.targets == [test]
    assert top(findings) == ("_rebate", 11)
    assert not {"Order.__repr__", "label"} & {suspect.function for suspect in findings.suspects}
    assert findings.traces[0].frames[-1].locals["order"] == "Order"
    assert repo.git("status", "--porcelain") == ""


def test_the_targets_neighbours_are_compared_even_when_other_tests_used_up_the_time(repo):
    repo.commit(SHOP | {"test_far.py": SHOP["test_shop.py"]})
    with open_workspace(repo.project, sandbox="off") as workspace, workspace.view() as view:
        _, executions = record_tests(view, Checks(UNITTEST), (), Coverage([THREE], allowance=0), 600)
    assert [each.test for each in executions] == ["test_shop.T.test_dear", "test_shop.T.test_one", THREE]


def test_a_test_that_hangs_shows_where_and_with_what(repo):
    code = "def skip(text, at):\n    while text[at:] in ' ':\n        at += 1\n"
    repo.commit({"walk.py": code, "test_walk.py": "import walk\ndef test_end():\n    walk.skip('a', 1)\n"})
    with open_workspace(repo.project, sandbox="off") as workspace, workspace.view() as view:
        _, (execution,) = record_tests(view, Checks(PYTEST), (), Coverage(), 2)
    frame = execution.traces[-1].frames[-1]
    assert (execution.outcome, frame.function, frame.locals["text"]) == ("stalled", "skip", "'a'")


def test_a_command_that_cannot_be_recorded_gets_a_note(repo):
    repo.commit({"r.py": "1 / 0"})
    findings, _ = gather(repo, Checks(None, repro_command="python -I r.py"))
    assert "No coverage or locals: the recorder did not reach `python -I r.py`." in findings.notes


def test_a_named_test_runs_before_the_suite_and_other_failures_support_no_suspect(repo):
    repo.commit(SHOP | {"test_label.py": LABEL_TEST})
    findings, steps = gather(repo, Checks(UNITTEST, (THREE,)), "the parcel label crashes")
    assert steps[:2] == ["Running the target tests", "Running the test suite"]
    assert (findings.targets, [trace.test for trace in findings.traces]) == ([THREE], [THREE])
    assert "label" not in [suspect.function for suspect in findings.suspects]


@pytest.mark.parametrize(
    ("description", "errors", "targets"),
    [
        ("printing a parcel's label crashes", "", [LABEL]),
        ("test_three is red", "", [THREE]),
        ("it crashes", 'File "/app/shop.py", line 28, in label\nAttributeError: no title', [LABEL]),
        ("something is wrong", "", [LABEL, THREE]),
    ],
)
def test_the_targets_are_the_failures_that_match_the_symptom_else_all(repo, description, errors, targets):
    repo.commit(SHOP | {"test_label.py": LABEL_TEST})
    findings, _ = gather(repo, Checks(UNITTEST), description, errors=errors)
    assert findings.targets == targets
    assert any("Background" in note for note in findings.notes) == (len(targets) == 1)


@pytest.mark.parametrize("value", ["None", "None, 'amount': 1"])  # One stray word of the symptom's.
def test_a_failure_that_never_runs_the_symptoms_code_is_no_target(repo, value):
    repo.commit({"shop.py": SHOP["shop.py"], "test_label.py": LABEL_TEST.replace("None", value)})
    findings, _ = gather(repo, Checks(UNITTEST), "postage is charged on a large amount")
    assert (findings.targets, findings.traces, top(findings)[0]) == ([], [], "_postage")
    assert f"these are background: {LABEL}." in findings.notes[0]
    assert findings.observations[0].excerpt == "0 passed, 1 failed."


def test_one_word_that_happens_to_name_a_function_does_not_set_the_failures_aside(repo):
    repo.commit({"shop.py": SHOP["shop.py"], "cli.py": "def main():\n    pass\n", "test_label.py": LABEL_TEST})
    assert gather(repo, Checks(UNITTEST), "CI is red on main")[0].targets == [LABEL]


def test_a_none_is_blamed_on_the_function_that_handed_it_down(repo):
    code = """
        def shout(word):
            return word.upper()

        def greet(word):
            return shout(word) + "!"

        def welcome(language):
            word = {"en": "hello"}.get(language)
            return greet(word)
    """
    repo.commit({"door.py": code, "repro.py": "import door\ndoor.welcome('fr')\n"})
    findings, _ = gather(repo, Checks(repro_command="python repro.py"))
    assert top(findings) == ("welcome", 9)


@pytest.mark.parametrize(
    "name",
    [
        "./tests/test_c.py",
        "tests/",
        "/p/tests/test_c.py::Cart::test_add",
        "tests\\test_c.py",
        "tests.test_c.Cart",
        "Cart",
    ],
)
def test_other_spellings_of_a_target(name):
    ids = ["tests/test_c.py::Cart::test_add[1]", "other/test_cart.py::Carts::test_add"]
    run = SuiteRun("pytest", "pytest", "complete", 1, 0, [Result(test, "failed") for test in ids])
    assert spelled_out([name], run, Path("/p")) == (ids[0],)


def test_a_bare_name_finds_its_test_and_a_wrong_name_is_pointed_out(repo):
    repo.commit(SHOP)
    findings, _ = gather(repo, Checks(UNITTEST, ("test_three", "test_nope", "test_shop.T.test_one")))
    assert findings.targets[0] == THREE
    assert top(findings) == ("_rebate", 11)
    assert findings.notes[:3] == [
        "test_nope names no test of the suite.",
        "test_shop.T.test_one passes in the suite.",
        f"Failing: {THREE}.",
    ]


@pytest.mark.parametrize(
    ("checks", "note"),
    [
        (Checks("no-such-runner"), r"The test command could not start: .*no-such-runner.*not found"),
        (Checks(repro_command="sleep 0.02", faster_than=0.01), r"The repro command fails by taking .* is 0\.01 s"),
    ],
)
def test_a_command_that_fails_in_an_odd_way_is_explained(repo, checks, note):
    assert re.match(note, gather(repo, checks)[0].notes[0])


ODD = """
    import time

    class Raises:
        def __repr__(self):
            raise RuntimeError

    class Hangs:
        def __repr__(self):
            time.sleep(600)

    def share(amount, people):
        raises, hangs, huge = Raises(), Hangs(), list(range(10**5))
        return amount / people
"""


@pytest.mark.parametrize("checks", [Checks(f"{PYTEST} --tb=short"), Checks(repro_command="python repro.py")])
def test_the_locals_of_each_project_frame_survive_any_repr(repo, checks):
    script = "from odd import share\ndef test_it():\n    guests = 0\n    share(12, guests)\n"
    repo.commit({"odd.py": ODD, "test_odd.py": script, "repro.py": script + "test_it()\n"})
    findings, _ = gather(repo, checks)
    (trace,) = findings.traces
    assert trace.error == "ZeroDivisionError: division by zero"
    assert trace.frames[-2].locals == {"guests": "0"}
    assert trace.frames[-1].locals == {
        "amount": "12",
        "people": "0",
        "raises": "<Raises: repr raised RuntimeError>",
        "hangs": "<Hangs: repr took too long>",
        "huge": "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, ...]",
    }
    assert top(findings) == ("share", 13)


def test_a_live_chain_and_group_give_a_trace_for_each_exception(repo):
    script = """
        def read(text):
            try:
                return int(text)
            except ValueError as error:
                return error

        raise RuntimeError("import failed") from ExceptionGroup("rows", [read("a"), read("b")])
    """
    repo.commit({"job.py": script})
    findings, _ = gather(repo, Checks(repro_command="python job.py"))
    assert [trace.frames[-1].locals.get("text") for trace in findings.traces] == ["'a'", "'b'", None]
    assert top(findings) == ("read", 3)


def test_a_file_that_cannot_be_imported_is_the_suspect(repo):
    repo.commit(SHOP | {"shop.py": "RATE = 1\nLIMIT = RATE / 0\n"})
    findings, _ = gather(repo, Checks(PYTEST))
    assert (findings.suspects[0].file, *top(findings)) == ("shop.py", "<module>", 2)


def test_workers_in_addopts_do_not_hide_the_coverage(repo):
    repo.commit(SHOP | {"pytest.ini": "[pytest]\naddopts = -p xdist.plugin -n 1\n"})
    findings, _ = gather(repo, Checks(PYTEST))
    assert top(findings) == ("_rebate", 11)


def test_a_regression_names_its_commit_and_the_function_that_it_changed(repo):
    repo.commit(SHOP | {"shop.py": SHOP["shop.py"].replace("-5", "5")})
    culprit = repo.commit(SHOP, "Tidy up")
    repo.commit({"README": "A shop\n"})
    findings, _ = gather(repo, Checks(UNITTEST))
    assert (findings.first_bad_commit, top(findings)) == (culprit, ("_rebate", 11))
    assert "first bad commit" in findings.suspects[0].reason


def test_a_polluter_is_named_and_no_commit_is_blamed(repo):
    tests = """
        import settings
        def test_a_debugging():
            settings.enable_debug()
        def test_b_default():
            assert not settings.is_debug()
    """
    settings = "ON = []\ndef enable_debug():\n    ON.append(1)\ndef is_debug():\n    return bool(ON)\n"
    repo.commit({"settings.py": settings})
    repo.commit({"test_s.py": tests})
    findings, _ = gather(repo, Checks(PYTEST))
    pairs = [(each.test, each.polluter) for each in findings.order_dependent]
    assert pairs == [("test_s.py::test_b_default", "test_s.py::test_a_debugging")]
    assert (findings.flaky, findings.first_bad_commit) == ([], None)


def test_javascript_is_ranked_without_coverage(repo):
    need("node")
    code = """
        function slug(title) {
          return title.toLowerCase();
        }
        function excerpt(text, limit) {
          return text.slice(1, limit);
        }
        module.exports = { slug, excerpt };
    """
    tests = """
        const { test } = require("node:test"), assert = require("node:assert"), post = require("./post.js");
        test("lower case", () => assert.equal(post.slug("A"), "a"));
        test("keeps the start", () => {
          assert.equal(post.excerpt("abc", 2), "ab");
        });
    """
    repo.commit({"post.js": code, "post.test.js": tests})
    findings, _ = gather(repo, Checks("node --test"))
    assert (findings.suspects[0].file, findings.suspects[0].function) == ("post.js", "excerpt")


def test_with_nothing_to_run_the_words_and_recent_changes_rank(repo):
    repo.commit(SHOP)
    assert top(gather(repo, Checks(), "postage is charged twice")[0])[0] == "_postage"
    repo.write({"shop.py": SHOP["shop.py"].replace("name.title()", "name.upper()")})
    assert top(gather(repo, Checks(), "it looks odd")[0]) == ("label", 28)


def test_a_suite_that_hangs_is_cut_short_and_the_pasted_trace_still_counts(repo):
    repo.commit(SHOP)
    trace = 'File "/app/shop.py", line 28, in label\nAttributeError: no title'
    findings, _ = gather(repo, Checks("sleep 600"), seconds=0.5, errors=trace)
    assert findings.notes[0].startswith("The test suite ran out of time")
    assert top(findings) == ("label", 28)


def test_a_report_from_a_sub_folder_names_the_same_tests(repo, tmp_path):
    repo.commit({"backend/test_m.py": "def test_f():\n    assert 0\n\n\ndef test_g():\n    assert 0\n"})
    report = tmp_path / "junit.xml"
    report.write_text(
        '<testsuite name="pytest"><testcase classname="test_m" name="test_f" file="test_m.py">'
        '<failure message="assert 0"/></testcase></testsuite>'
    )
    findings, _ = gather(repo, Checks(f"cd backend && {PYTEST}"), junit=[report])
    assert findings.targets == ["backend/test_m.py::test_f"]


def test_a_steady_failure_starts_the_runner_twice_and_shows_the_returned_values(repo, tmp_path):
    starts = tmp_path / "starts"
    more = "".join(f"def test_{n}():\n    assert shop.total(shop.Order([{n}])) == {n + 4}\n" for n in range(5))
    three = "def test_three():\n    assert shop.total(shop.Order([10, 10, 10])) == 29\n"
    repo.commit({"shop.py": SHOP["shop.py"], "test_shop.py": f"import shop\n{more}{three}", "test_label.py": ""})
    findings, _ = gather(repo, Checks(f"echo >> {starts}; {PYTEST}"))
    assert starts.read_text() == "\n\n"
    assert findings.notes[0] == "test_shop.py::test_three failed in both runs."
    assert "\n  _rebate(count=3) -> -5  [shop.py:11]\n" in str(findings.digest)


def test_the_recorded_run_also_shows_chance(repo, monkeypatch):
    monkeypatch.setattr(intermittent, "_RUNS_FOR_A_RATE", 4)
    roll = "def roll():\n    with open(ROLLS, 'a') as file:\n        file.write('x')\n        return file.tell()\n"
    test = f"ROLLS = {str(repo.root.parent / 'rolls')!r}\n{roll}def test_roll():\n    assert roll() % 3 == 0\n"
    repo.commit({"test_dice.py": test})
    assert gather(repo, Checks(PYTEST))[0].flaky == ["test_dice.py::test_roll"]


def test_a_javascript_command_is_contrasted_with_nearby_tests_or_the_working_command(repo):
    need("node")
    code = """
        function rebate(count) {
          if (count >= 3)
            return -5;
          return 0;
        }
        function postage(amount) {
          if (amount > 100) return 0;
          return 4;
        }
        exports.total = (count) => 10 * count - rebate(count) + postage(10 * count);
    """
    test = """require("node:test")("one", () => require("node:assert").equal(require("./shop.js").total(1), 14));"""
    repo.commit({"shop.js": code, "shop.test.js": test})
    command = """node -e 'assert.equal(require("./shop.js").total({}), {})'""".format
    by_tests, _ = gather(repo, Checks("node --test", repro_command=command(3, 29)))
    by_contrast, _ = gather(repo, Checks(repro_command=command(3, 29), works_command=command(2, 24)))
    assert top(by_tests) == top(by_contrast) == ("rebate", 3)
    assert "0 of 1 passing tests" in by_tests.suspects[0].reason
    assert "rebate(count=3) -> -5  [shop.js:3]\n    | the two runs part" in str(by_contrast.digest)


def test_a_rewritten_trace_does_not_hide_who_raised_the_error(repo):
    code = """
        def glue(parts):
            return "".join(parts)

        def tidy(error):
            if error.args:
                error.__traceback__ = None
            return error

        def render(parts):
            try:
                return glue(parts)
            except TypeError as error:
                failure = tidy(error)
            raise failure
    """
    repo.commit({"page.py": code})
    findings, _ = gather(repo, Checks(repro_command="python -c 'import page; page.render([1])'"))
    assert [suspect.function for suspect in findings.suspects] == ["render", "glue", "tidy"]
    assert "first raised the error" in findings.suspects[1].reason
