"""From one sentence to a proven cause, where only a browser shows the bug."""

import pytest

from support.pages import BUILD, MEND, SHOP, require_browser
from support.server import call
from support.sessions import play, report

pytestmark = pytest.mark.slow


def test_a_dead_button_is_seen_ranked_and_proven(repo, few_runs):
    require_browser()
    repo.commit(SHOP)
    script = [
        call("browse", url="/", steps=["click text=Pay now"]),
        call("reproduce", command="gsd browse / 'click #pay' 'expect Paid'"),
        [call("record_evidence", text="A gift has no price"), report(MEND, file=MEND["path"], line=9)],
    ]
    serve = f"{BUILD} && exec python server.py"
    played = play(
        repo, script, lambda flow: flow.start("The button is dead"), serve=serve, yes=True, mode="investigate_only"
    )
    seen, measured = played.requests[1], played.requests[2].latest
    assert "at totalOf (client/prices.ts:9)" in seen.latest
    assert [image.size for image in seen.images] == [(1_280, 800)]
    assert (played.session.suspects[0].function, "total = 250" in measured) == ("totalOf", True), measured
    assert played.session.root_cause.proof == "proven"
    assert "browse" in played.requests[0].tools
