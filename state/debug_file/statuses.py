"""Status words: ours, the GSD workflow's, and those that people make up."""

import re
from typing import get_args

from ..session import Checkpoint, Status
from .spelling import plain_key

_WORKFLOW_WORDS: dict[Status, str] = {
    "investigating": "investigating",
    "hypothesis_formed": "investigating",
    "root_cause_found": "diagnosed",
    "fix_proposed": "fixing",
    "fixed": "awaiting_human_verify",
    "verified": "awaiting_human_verify",
    "resolved": "resolved",
}
_MEANINGS: dict[str, Status] = {
    **{plain_key(status): status for status in get_args(Status)},
    "gathering": "investigating",
    "diagnosed": "root_cause_found",
    "fixing": "fix_proposed",
    "verifying": "fixed",
    "awaiting human verify": "fixed",
    "complete": "resolved",
    "completed": "resolved",
}
_GUESSES: dict[Status, str] = {
    "fixed": r"(?:awaiting|pending|needs) (?:\w+ )?(?:verif|uat)|^fix (?:applied|implemented|deployed)|^fixed ",
    "root_cause_found": r"^root cause (?:identified|confirmed)|^diagnosis complete",
}
_WORD = re.compile(r"[^\W_]++(?:[ _\\-]{1,2}[^\W_]++)*")

AWAITING_VERIFICATION = Checkpoint(
    kind="human-verify", subject="fix", message="A fix is in place and awaits your check. Is the problem gone?"
)


def known_word(text: str) -> str | None:
    """The status word in a line such as `**Resolved** (2026-03-06)`, as it is spelt there."""
    match = _WORD.search(text[:200])
    return match[0] if match and plain_key(match[0]) in _MEANINGS else None


def meaning(text: str) -> Status:
    """For an unknown word this is a guess at where to resume, and never closes the session."""
    if word := known_word(text):
        return _MEANINGS[plain_key(word)]
    key = plain_key(text[:200])
    for status, signs in _GUESSES.items():
        if re.search(signs, key):
            return status
    return "investigating"


def workflow_word(status: Status, current: str | None) -> str:
    """The workflow's word for `status`: the one in the file, if that still fits."""
    word = _WORKFLOW_WORDS[status]
    return current if current and known_word(current) and meaning(current) in (status, meaning(word)) else word
