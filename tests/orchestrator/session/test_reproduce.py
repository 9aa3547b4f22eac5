"""A debugger's `reproduce` and the user's working command, through whole sessions."""

import pytest

from support.server import call
from support.sessions import GIVE_UP, UPHOLD, Person, debug, resume

pytestmark = pytest.mark.slow

SECRET = "correct-Horse-77-battery"
SHOP = {
    ".gitignore": "__pycache__/\n",
    "shop.py": f"""
        def _sign(text):
            return len(text)


        def _rebate(count):
            if count >= 3:
                return -5
            return 0


        def _postage(amount):
            if amount > 100:
                return 0
            return 4


        def total(prices, password="{SECRET}"):
            _sign(password)
            amount = sum(prices)
            return amount - _rebate(len(prices)) + _postage(amount)
    """,
    "test_shop.py": """
        import unittest, shop

        class T(unittest.TestCase):
            def test_one(self):
                assert shop.total([10]) == 14
    """,
}
FAILS = "python -c 'import shop; assert shop.total([10, 10, 10]) == 29'"
WORKS = "python -c 'import shop; assert shop.total([10, 10]) == 24'"
WRONG_VALUE = "_rebate(count=3) -> -5  [shop.py:7]"
CAUSE = [
    call("record_evidence", text="The rebate is negative"),
    call(
        "report_root_cause",
        summary="The rebate has the wrong sign",
        file="shop.py",
        line=7,
        solution="Return 5",
        edits=[{"path": "shop.py", "old": "-5", "new": "5"}],
    ),
]


@pytest.fixture
def shop(repo):
    repo.commit(SHOP)
    return repo


def test_a_debuggers_command_is_measured_filed_once_and_checked_as_a_models(shop):
    script = [
        call("reproduce", command=FAILS),
        call("reproduce", command=FAILS, works_command=WORKS),
        call("checkpoint", kind="context-reset", message="Go on"),
        CAUSE,
        UPHOLD,
    ]
    played = debug(shop, script, failing=(), evidence_seconds=60, yes=True, mode="investigate_only")
    first, later = played.briefings("debugger")
    by_tests, by_contrast = (request.results[-1].text for request in played.requests[1:3])
    assert "# Guesses, from the words alone" in first
    assert "in total (lines 17-20)" in first
    assert "def total" not in first

    assert "It is now the session's check." in by_tests
    assert "1. shop.py:7 in _rebate" in by_tests
    assert "0 of 1 passing tests" in by_tests
    assert "def _rebate" in by_tests
    assert "def _rebate" not in by_contrast
    assert (
        f"{WRONG_VALUE}\n    | the two runs part in this call\n    | working run: _rebate(count=2) -> 0" in by_contrast
    )

    assert (later.count(WRONG_VALUE), later.count(FAILS), later.count("def _rebate")) == (1, 1, 1)
    assert f"fails while the bug is there: {FAILS}" in later
    cause = played.session.root_cause
    assert (cause.proof, cause.check_by_model, cause.proof_command) == ("proven", True, FAILS)
    assert "_sign(text='[REDACTED:" in by_tests
    assert SECRET not in "".join(request.text for request in played.requests) + shop.read(played.outcome.file)


def test_a_command_that_shows_nothing_or_is_not_approved_is_turned_down(shop):
    commands = [WORKS, "no-such-program", "python -c 'import shopp'", "python gone.py", FAILS]
    user = Person(approvals=["yes"] * 4 + ["no"])
    script = [[call("reproduce", command=command) for command in commands], GIVE_UP]
    played = debug(shop, script, failing=(), sandbox="off", user=user)
    results = played.requests[1].results
    assert all(result.is_error for result in results)
    assert "exits with 0" in results[0].text
    assert all("breaks before it runs the project's code" in result.text for result in results[1:4])
    assert user.asked == commands
    assert (played.session.debugger_command, played.session.digest) == (None, "")


def test_saved_commands_keep_their_standing(shop):
    own = FAILS.replace("29", "20 + 9")
    given = {"failing": (), "sandbox": "off", "repro_command": FAILS, "works_command": WORKS}
    played = debug(shop, [call("reproduce", command=own), GIVE_UP], yes=True, **given)
    assert "The session's check stays as it is." in played.requests[1].results[-1].text
    assert "working run: _rebate(count=2)" in played.requests[1].results[-1].text

    # The user's two commands still run unasked, and one that someone wrote into the file does not.
    file = played.outcome.file
    again = resume(shop, [GIVE_UP], sandbox="off")
    assert (again.session.repro_command, again.session.works_command) == (FAILS, WORKS)
    assert "will not run" not in again.notices
    assert again.briefings("debugger")[0].count(WRONG_VALUE) == 1
    shop.write({file: shop.read(file).replace(WORKS, "touch planted").replace(f"Repro command: `{FAILS}`\n", "")})
    notices = resume(shop, [GIVE_UP], sandbox="off").notices
    assert "will not run: touch planted" in notices
    assert f"will not run: {own}" in notices
