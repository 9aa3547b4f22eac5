"""A proven cause can bring its whole fix, and then no fixer is paid for."""

import pytest

from support.server import call
from support.sessions import CART, GIVE_UP, NOTE, RIGHT, SUBMIT, UPHOLD, debug, fix, play, report, resume

pytestmark = pytest.mark.slow

REPRO = "python -c 'import cart; assert cart.total([2, 3]) == 5'"
TEST = "\n    def test_two(self):\n        self.assertEqual(cart.total([2, 3]), 5)\n"
WHOLE = {"repro_command": REPRO, "commit_subject": "Count the first price", "test_file": "test_cart.py", "test": TEST}
SETTINGS = {"failing": (), "yes": True, "on_root_cause": "fix"}
TAKE_OVER = [call("apply_proven_edits"), SUBMIT]


@pytest.fixture
def cart(repo):
    """No test of its shows the bug."""
    repo.commit(CART | {"test_cart.py": CART["test_cart.py"].replace("total([2, 3]), 5", "total([0, 3]), 3")})
    return repo


def roles(played):
    return [request.role for request in played.requests]


def test_the_edits_and_the_test_are_committed_after_one_debugger_and_one_sceptic(cart):
    spare = {"path": "cart.py", "old": "def label(count):", "new": "def label(count=0):"}
    played = debug(cart, [[NOTE, report(RIGHT, spare, **WHOLE)], UPHOLD], **SETTINGS)
    assert roles(played) == ["debugger", "sceptic"]
    assert (played.session.root_cause.proof, played.verdicts) == ("proven", [("improved", "kept")])
    assert played.session.checkpoint.subject == "fix"
    commit = cart.git("show", "--format=%s", "--name-only").strip()
    assert commit == "debug: Count the first price\n\ncart.py\ntest_cart.py"
    assert "count=0" in cart.read("cart.py")
    assert cart.read("test_cart.py").endswith(TEST)
    assert "count=0" not in played.session.root_cause.patch
    assert all(text in played.briefings("sceptic")[0] for text in ("+def label(count=0)", "def test_two"))
    assert played.requests[1].tools == ["search", "read_file", "run_command", "try_patch", "give_verdict"]


def test_the_fix_waits_in_the_debug_file_until_it_is_chosen(cart):
    diagnosed = debug(cart, [[NOTE, report(RIGHT, **WHOLE)], UPHOLD], **SETTINGS | {"mode": "investigate_only"})
    assert "commit_subject" not in diagnosed.briefings("debugger")[0]
    assert "prices[1:]" in cart.read("cart.py")
    played = resume(cart, mode="find_and_fix", yes=True, on_root_cause="fix")
    assert (played.requests, played.verdicts) == ([], [("improved", "kept")])
    assert cart.read("test_cart.py").endswith(TEST)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"commit_subject": ""}, UPHOLD),
        ({}, call("give_verdict", upheld=True, reason="It misses one", counter_commands=["python -c 'exit(1)'"])),
        ({"repro_command": ""}, UPHOLD),
    ],
    ids=["not offered", "a sceptic's command fails", "not proven"],
)
def test_a_fixer_starts_from_the_debuggers_edits_and_test(cart, changes, verdict):
    played = debug(cart, [[NOTE, report(RIGHT, **WHOLE | changes)], verdict, TAKE_OVER], **SETTINGS)
    assert roles(played) == ["debugger", "sceptic", "fixer"]
    assert "test_cart.py, lines" not in played.briefings("fixer")[0]
    assert played.verdicts == [("improved", "kept")]
    assert cart.read("test_cart.py").endswith(TEST)


def test_a_sceptics_command_is_tried_on_all_of_the_edits(cart):
    spare = {"path": "cart.py", "old": "def label(count):", "new": "def label(count=0):"}
    verdict = call(
        "give_verdict", upheld=True, reason="Yes", counter_commands=["python -c 'import cart; cart.label()'"]
    )
    played = debug(cart, [[NOTE, report(RIGHT, spare, **WHOLE)], verdict], **SETTINGS)
    assert played.session.root_cause.counter_checks[0].result == "fails without the edits, passes with them"
    assert played.verdicts == [("improved", "kept")]


def test_a_fix_that_the_gate_reverts_goes_to_a_fixer_with_the_failure(cart):
    wrong = WHOLE | {"test": TEST.replace(", 5)", ", 6)")}
    played = debug(cart, [[NOTE, report(RIGHT, **wrong)], UPHOLD, fix(RIGHT)], **SETTINGS)
    assert played.verdicts == [("worse", "reverted"), ("improved", "kept")]
    assert "5 != 6" in played.briefings("fixer")[0]
    assert "test_two" not in cart.read("test_cart.py")


@pytest.mark.parametrize("when", ["during the review", "with the choice"])
def test_a_note_that_the_debugger_never_heard_reaches_a_fixer(cart, when):
    flows = []

    def uphold(request):
        if when == "during the review" and request.turn == 1:
            flows[0].note("Keep the slice")
        return UPHOLD

    def start(flow):
        flows.append(flow)
        return flow.start("The total is wrong")

    script = {"debugger": [[NOTE, report(RIGHT, **WHOLE)]], "sceptic": uphold}
    play(cart, script, start, test_command="python -m unittest", evidence_seconds=0, yes=True)
    notes = ("Keep the slice",) if when == "with the choice" else ()
    played = resume(cart, [TAKE_OVER], yes=True, on_root_cause="fix", note=notes)
    assert "Keep the slice" in played.briefings("fixer")[0]


def test_conventions_that_the_debugger_never_saw_reach_a_fixer(cart):
    cart.commit({"checks/AGENTS.md": "Start each file with a docstring.\n"})
    elsewhere = WHOLE | {"test_file": "checks/two.py", "test": "assert True\n"}
    played = debug(cart, [[NOTE, report(RIGHT, **elsewhere)], UPHOLD, TAKE_OVER], **SETTINGS)
    assert "Start each file with a docstring." in played.briefings("fixer")[0]


@pytest.mark.parametrize(("file", "complaint"), [("", "needs `test_file`"), (".git/config", "belongs to git")])
def test_a_test_with_no_place_to_go_is_turned_down(cart, file, complaint):
    script = [[NOTE, report(RIGHT, **WHOLE | {"test_file": file})], call("give_up", reason="No idea")]
    assert complaint in debug(cart, script, **SETTINGS).requests[1].results[-1].text


@pytest.mark.parametrize("named", [False, True])
def test_a_debugger_may_set_aside_the_programs_targets_but_not_the_users(cart, named):
    stale = "test_cart.CartTest.test_total"
    cart.commit({"test_cart.py": cart.read("test_cart.py").replace("total([0, 3]), 3", "total([0, 3]), 'three'")})
    script = [[NOTE, report(RIGHT, **WHOLE, targets_unrelated=True)], GIVE_UP if named else UPHOLD]
    played = debug(cart, script, **SETTINGS | {"failing": (stale,) * named, "evidence_seconds": 60})
    assert f"Target tests: {stale}" in played.briefings("debugger")[0]
    if named:
        assert "With the edits the check still fails" in played.requests[1].results[-1].text
        return
    assert "Reject the claim if they show the user's symptom" in played.briefings("sceptic")[0]
    quoted = ["innermost last" in played.briefings(role)[0] for role in ("debugger", "sceptic")]
    assert quoted == [True, False]
    assert f"no longer targets: {stale}" in played.notices
    assert (played.verdicts, played.session.checkpoint.subject) == ([("improved", "kept")], "fix")


def test_with_no_test_command_the_proven_check_is_the_gate(repo):
    repo.commit({"cart.py": CART["cart.py"], "package.json": '{"scripts": {"test": "mocha-that-is-not-installed"}}'})
    script = [[NOTE, report(RIGHT, repro_command=REPRO, commit_subject="fix: count the first price")], UPHOLD]
    played = debug(repo, script, **SETTINGS, test_command="none")
    assert "There is no test command." in played.briefings("debugger")[0]
    assert (played.session.test_command, played.verdicts) == (None, [("improved", "kept")])
    assert repo.git("log", "-1", "--format=%s").strip() == "debug: count the first price"


def test_a_sceptic_pays_for_the_cache_only_once_it_goes_on(cart):
    look = call("read_file", path="cart.py")
    played = debug(cart, [[NOTE, report(RIGHT, **WHOLE)], look, UPHOLD], **SETTINGS)
    assert [any(prefix.marked for prefix in request.prefixes) for request in played.requests] == [True, False, True]


@pytest.mark.parametrize(
    "guard", ['\n\nif __name__ == "__main__":\n    unittest.main()\n', "if __name__ == '__main__': main()\n"]
)
def test_a_test_goes_before_the_main_guard(cart, guard):
    tests = cart.read("test_cart.py")
    cart.commit({"test_cart.py": tests + guard})
    debug(cart, [[NOTE, report(RIGHT, **WHOLE)], UPHOLD], **SETTINGS)
    assert cart.read("test_cart.py") == tests + TEST + guard


def test_a_sceptic_is_shown_the_lines_that_the_argument_names(cart):
    cart.commit({"shop/till.py": "FIRST_PRICE_IS_A_DEPOSIT = False\n"})
    note = call("record_evidence", text="By till.py:1 and gone.py:2, every price counts")
    played = debug(cart, [[note, report(RIGHT, **WHOLE)], UPHOLD], **SETTINGS)
    assert "FIRST_PRICE_IS_A_DEPOSIT" in played.briefings("sceptic")[0]


@pytest.mark.parametrize("label", ["2 items", "fails for another reason"])
def test_a_test_that_asserts_the_bug_is_corrected_for_the_user_to_review(cart, label):
    tests = cart.read("test_cart.py").replace("total([0, 3]), 3", "total([1, 3]), 3").replace("2 items", label)
    cart.commit({"test_cart.py": tests})
    given = {"repro_command": REPRO, "targets_unrelated": True}
    corrected = {"path": "test_cart.py", "old": "total([1, 3]), 3", "new": "total([1, 3]), 4"}
    script = [[NOTE, report(RIGHT, **given)], report(RIGHT, corrected, **given), UPHOLD, TAKE_OVER]
    played = debug(cart, script, **SETTINGS, evidence_seconds=60)
    assert (played.session.targets, played.verdicts[-1][0]) == ([], "improved")
    assert "with `edits` that correct them too" in played.requests[1].results[-1].text
    assert (played.session.root_cause.proof, played.session.objections) == ("supported", [])
    assert "total([1, 3]), 4" in cart.read("test_cart.py")
    assert "debug: " not in cart.git("log", "--format=%s")
    assert played.session.checkpoint.subject == "test-change"


def test_a_repro_command_that_passes_comes_back_with_its_output(cart):
    played = debug(cart, [[NOTE, report(RIGHT, repro_command="echo the total is $((2 + 3))")], GIVE_UP], **SETTINGS)
    assert "the total is 5" in played.requests[1].results[-1].text
