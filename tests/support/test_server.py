"""The other tests rely on this server to notice a bad request."""

import pytest

from support.server import Request, Server, call, say

OPENING = {"role": "user", "content": "It fails"}


def body(messages, **fields):
    return {
        "model": "m",
        "max_tokens": 9,
        "stream": True,
        "thinking": {"type": "adaptive"},
        "messages": messages,
    } | fields


def result(call_id, **fields):
    return {"type": "tool_result", "tool_use_id": call_id} | fields


THINKING = {"type": "thinking", "thinking": "", "signature": "signature-1"}
CALL = call("read_file") | {"id": "toolu_000002"}
ANSWER = result(CALL["id"])


@pytest.mark.parametrize(
    ("reply", "answer", "fields", "problem"),
    [
        ([THINKING, CALL], [ANSWER], {}, None),
        ([THINKING, CALL], [say("Go on")], {}, "were followed by"),
        ([THINKING, CALL], [ANSWER, result("other")], {}, "were followed by"),
        ([THINKING, CALL], [say("First"), ANSWER], {}, "before any text"),
        ([THINKING, CALL], [ANSWER, say(" ")], {}, "blank"),
        ([THINKING, CALL], [ANSWER | {"is_error": True}], {}, "must not be empty"),
        ([THINKING, CALL], [ANSWER, say("\ud800")], {}, "surrogate"),
        ([THINKING, CALL], [ANSWER, *[say("A") | {"cache_control": {"type": "ephemeral"}}] * 5], {}, "at most 4"),
        ([THINKING, CALL], [ANSWER], {"temperature": 0}, "temperature"),
        ([THINKING, CALL], [ANSWER], {"system": "New"}, "has changed"),
        ([THINKING | {"thinking": "Edited"}, CALL], [ANSWER], {}, "modified"),
        ([CALL], [ANSWER], {}, "modified"),
        ([], [say("Go on")], {}, "empty content"),
    ],
)
def test_a_second_request(reply, answer, fields, problem):
    server = Server([call("read_file"), say("Done")])
    server.answer(Request(body([OPENING])))
    messages = [OPENING, {"role": "assistant", "content": reply}, {"role": "user", "content": answer}]
    server.answer(Request(body(messages, **fields)))
    assert [problem in str(found) for found in server.problems] == ([True] if problem else [])


def test_a_script_that_runs_out_fails_the_test():
    with pytest.raises(AssertionError, match="no reply left"), Server([]) as server:
        server.answer(Request(body([OPENING])))
