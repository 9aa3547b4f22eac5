import pytest

from gsd_debug.orchestrator.session.replies import agrees
from gsd_debug.state.errors import UsageError


@pytest.mark.parametrize("reply", ["Yes.", "it works for me", "That fixed it, thanks!", "yes, no more errors"])
def test_a_yes(reply):
    assert agrees(reply) is True


@pytest.mark.parametrize("reply", ["No", "the total is 3", "it works but the label is off", "still broken"])
def test_an_account_of_what_is_wrong_is_a_no(reply):
    assert agrees(reply) is False


@pytest.mark.parametrize("reply", ["maybe", "No more errors", "да", "yes but not always", "it works on staging"])
def test_what_could_be_either_is_asked_again(reply):
    with pytest.raises(UsageError, match="Answer"):
        agrees(reply)
