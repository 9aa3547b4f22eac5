import shutil

import pytest

from gsd_debug.agents.interface.events import StatusChanged
from gsd_debug.state.errors import UsageError
from gsd_debug.state.session import Symptoms
from support.repo import Repo
from support.server import HttpError, call
from support.sessions import (
    CART,
    FOUND,
    GIVE_UP,
    HARMFUL,
    NOTE,
    RIGHT,
    SLUG,
    UPHOLD,
    Person,
    debug,
    fix,
    play,
    report,
    resume,
)

pytestmark = pytest.mark.slow

ASK = call("checkpoint", kind="need-input", message="Which prices were in the cart?")


def test_a_session_passes_through_all_seven_statuses(cart, sandbox):
    testing = call("record_hypothesis", text="A price is dropped", state="testing")
    played = debug(cart, [testing, FOUND, fix(RIGHT)], user=Person(["fix", "yes"]), sandbox=sandbox)
    assert [event.status for event in played.events if isinstance(event, StatusChanged)] == [
        *("investigating", "hypothesis_formed", "root_cause_found", "fix_proposed", "fixed", "verified", "resolved")
    ]
    assert (played.status, played.outcome.file) == (0, f".planning/debug/resolved/{SLUG}.md")
    assert played.outcome.next_command is None
    assert cart.git("log", "-1", "--format=%s", "--name-only").split("\n\n") == [
        "debug: The first price is dropped",
        "cart.py\n",
    ]
    assert (played.session.usage.agents, played.session.usage.turns) == (3, 4)


def test_notes_are_on_disk_before_the_next_request(cart):
    seen = []

    def look(request):
        seen.append(cart.read(f".planning/debug/{SLUG}.md"))
        return GIVE_UP

    debug(cart, [[call("record_hypothesis", text="Rounding", state="eliminated", reason="Integers"), NOTE], look])
    assert "Rounding" in seen[0]
    assert "The slice drops the first price" in seen[0]


def test_a_question_waits_in_the_file_and_another_clone_answers_it(cart, tmp_path):
    marker = call("search", pattern="only-in-the-old-transcript")
    first = debug(cart, [marker, [NOTE, ASK]], mode="investigate_only", user=Person(["never asked"]))
    assert (first.status, first.session.checkpoint.kind) == (3, "need-input")
    assert first.outcome.next_command == f'gsd debug continue {SLUG} --answer "YOUR ANSWER"'

    cart.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone").write({first.outcome.file: (cart.root / first.outcome.file).read_bytes()})
    second = resume(clone, [report(RIGHT)], "Two and three", yes=True)
    assert (second.status, second.session.root_cause.proof, second.session.checkpoint) == (0, "proven", None)
    [briefing] = second.briefings("debugger")
    assert "Two and three" in briefing
    assert "The slice drops the first price" in briefing
    assert "only-in-the-old-transcript" not in briefing


def test_an_answer_is_for_the_saved_checkpoint_and_no_later_one(cart):
    debug(cart, [ASK])
    played = resume(cart, [FOUND, fix(RIGHT)], "yes", on_root_cause="fix")
    assert (played.status, played.session.status, played.session.checkpoint.subject) == (3, "fixed", "fix")


def test_an_answer_with_no_question_is_refused(cart):
    debug(cart, [GIVE_UP])
    with pytest.raises(UsageError, match="not waiting"):
        resume(cart, answer="yes")


def test_a_fresh_agent_knows_what_was_eliminated_reverted_and_answered(cart):
    eliminate = call("record_hypothesis", text="Rounding", state="eliminated", reason="All are integers")
    reset = call("checkpoint", kind="context-reset", message="Try the slice next")
    script = [[eliminate, ASK], FOUND, fix(HARMFUL), [NOTE, reset], GIVE_UP]
    played = debug(cart, script, user=Person(["Two and three", "fix"]))
    last = played.briefings("fixer")[-1]
    for fact in ("eliminated: Rounding", "reverted, tests worse", "Two and three", "Try the slice next"):
        assert fact in last


def test_still_broken_keeps_the_change_and_tells_the_next_debugger(cart):
    played = debug(cart, [FOUND, fix(RIGHT), GIVE_UP], user=Person(["fix", "no, discounts are still off"]))
    assert (played.status, played.session.status, played.session.root_cause) == (1, "investigating", None)
    assert "sum(prices)" in cart.read("cart.py")
    assert "discounts are still off" in played.briefings("debugger")[-1]


def test_the_user_can_dispute_a_root_cause(cart):
    played = debug(cart, [FOUND, GIVE_UP], user=Person(["No, look at the discounts"]))
    assert (played.session.status, played.session.root_cause) == ("investigating", None)
    assert "look at the discounts" in played.briefings("debugger")[1]


def test_plan_fix_writes_a_plan_with_no_phases_folder(cart):
    played = debug(cart, [FOUND], on_root_cause="plan")
    assert (played.status, played.session.status) == (0, "fix_proposed")
    assert "cart.py" in cart.read(played.outcome.plan)
    assert resume(cart).session.checkpoint.kind == "root-cause"  # Going on must not start editing unasked.


def test_manual_fix_says_what_to_change_and_notices_the_fix(cart):
    played = debug(cart, [FOUND], user=Person(["3"]))
    assert (played.status, played.session.status) == (0, "root_cause_found")
    assert "cart.py:2: Sum them all" in played.outcome.message
    cart.write({"cart.py": cart.read("cart.py").replace("prices[1:]", "prices")})
    assert "no longer fails" in resume(cart, no_model=True).session.checkpoint.message
    assert resume(cart, answer="yes", no_model=True).session.status == "resolved"


@pytest.mark.parametrize("answer", ["maybe", "yes but it still fails"])
def test_an_unclear_answer_changes_nothing(cart, answer):
    debug(cart, [FOUND, fix(RIGHT)], on_root_cause="fix")
    played = resume(cart, answer=answer)
    assert (played.status, played.session.status, played.session.checkpoint.subject) == (2, "fixed", "fix")


def test_investigate_only_leaves_no_trace(cart, sandbox):
    cart.write({"notes.txt": "mine", "cart.py": cart.read("cart.py") + "# unsaved idea\n"})
    before = (cart.git("status", "--porcelain"), cart.git("show-ref"), cart.read("cart.py"))
    vandal = call("run_command", command="echo x > new.txt; git commit -qam x; git branch b; rm -r notes.txt .planning")
    played = debug(cart, [NOTE, vandal, report(RIGHT)], mode="investigate_only", sandbox=sandbox, yes=True)
    assert played.status == 0
    assert not {"edit_file", "write_file"} & set(played.requests[0].tools)
    assert "The slice drops the first price" in cart.read(played.outcome.file)
    shutil.rmtree(cart.root / ".planning")
    assert (cart.git("status", "--porcelain"), cart.git("show-ref"), cart.read("cart.py")) == before


def test_with_no_model_the_top_suspect_is_saved(cart):
    played = debug(cart, [], no_model=True, failing=(), evidence_seconds=60)
    assert played.status == 1
    assert "total (cart.py:2)" in played.session.hypothesis
    [briefing] = resume(cart, [GIVE_UP]).briefings("debugger")
    assert "AssertionError: 3 != 5" in briefing
    assert "2\t    return sum(prices[1:])" in briefing
    assert "7\t    def test_total(self):" in briefing


def test_a_rejected_key_leaves_a_session_that_resumes(cart):
    played = debug(cart, [HttpError(401)], symptoms=Symptoms(actual="It says 3"))
    assert (played.status, played.outcome.next_command) == (4, f"gsd debug continue {SLUG}")
    assert "It says 3" in resume(cart, [GIVE_UP]).briefings("debugger")[0]


def test_a_folder_without_git_is_investigated(tmp_path):
    folder = Repo(tmp_path.resolve()).write(CART)
    played = debug(folder, [call("search", pattern="prices"), [NOTE, report()], UPHOLD], mode="investigate_only")
    assert played.status == 0
    assert "cart.py\n1:def total(prices):\n2:return" in played.requests[1].results[0].text
    assert "need git" in played.notices


def test_a_new_session_mentions_the_active_ones(cart):
    debug(cart, [GIVE_UP])
    played = debug(cart, [GIVE_UP])
    assert SLUG in played.notices
    assert played.session.slug != SLUG


@pytest.mark.parametrize(
    ("description", "symptoms", "complaint"),
    [(" \n", None, "empty"), ("Slow", Symptoms(errors="x" * 10_000_000), "errors is too large")],
    ids=["empty", "huge"],
)
def test_bad_input_starts_no_session(cart, description, symptoms, complaint):
    with pytest.raises(UsageError, match=complaint):
        play(cart, [], lambda flow: flow.start(description, symptoms))
    assert not (cart.root / ".planning").exists()


def test_a_cause_with_no_line_is_placed_by_its_file_alone(cart):
    file = debug(cart, [FOUND]).outcome.file
    cart.write({file: cart.read(file).replace("- Line: 2\n", "")})
    assert "What to change in cart.py: Sum" in resume(cart, answer="manual").outcome.message
    assert "cart.py:None" not in resume(cart, [GIVE_UP], on_root_cause="fix").briefings("fixer")[0]
