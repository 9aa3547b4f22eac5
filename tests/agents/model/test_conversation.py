import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from gsd_debug.agents.model.options import RoleModel
from gsd_debug.agents.model.protocol import ContextOverflow, ToolResult
from support.server import CutOff, MalformedInput, Refusal, Scripted, Server, call, say, think
from support.talk import Talk, answers

READ = call("read_file", path="a.py")


def test_a_turn_with_tools_and_an_ending():
    script = [[think("Hmm."), say("Looking."), READ, call("read_file")], say("Done ✓")]
    with Server(script) as server, Talk(server.env) as talk:
        agent = talk.agent()
        first = agent.send(text="It fails")
        last = agent.send([ToolResult(first.calls[0].id, "x = 1"), ToolResult(first.calls[1].id, "No path", True)])
    assert (first.stop, first.text) == ("tools", "Looking.")
    assert [(call.name, call.input) for call in first.calls] == [("read_file", {"path": "a.py"}), ("read_file", {})]
    assert (last.stop, last.text, last.calls) == ("done", "Done ✓", ())
    assert talk.narrated == ["Hmm.", "Looking.", "Done ✓"]
    assert [(r.text, r.is_error) for r in server.requests[1].results] == [("x = 1", False), ("No path", True)]
    assert server.requests[1].body["messages"][1]["content"][0]["thinking"] == "Hmm."
    assert last.context_tokens == sum(server.requests[1].usage.values())
    assert (talk.warnings, server.described) == ([], [])


@pytest.mark.parametrize(
    ("reply", "stop", "detail"),
    [
        (CutOff(), "cut_off", "max_tokens"),
        (CutOff([READ, READ]), "cut_off", "max_tokens"),
        (CutOff([say("I will read it."), READ, say("And then")]), "cut_off", "max_tokens"),
        (CutOff(think("Round and round")), "cut_off", "max_tokens"),
        (CutOff([say("First,"), think("Round and round")]), "cut_off", "max_tokens"),
        (Scripted(READ, "max_tokens"), "cut_off", "max_tokens"),
        (Scripted(READ, "server_timeout"), "cut_off", "server_timeout"),
        (Scripted(READ, "a_reason_of_the_future"), "cut_off", "a_reason_of_the_future"),
        (Refusal(), "refused", "cyber"),
        (Refusal([say("Well"), READ]), "refused", "cyber"),
        ([], "done", ""),
        (say(" \n"), "done", ""),
        (think("Only thinking"), "done", ""),
        (Scripted(READ, "end_turn"), "done", ""),
        (Scripted(say("No call"), "tool_use"), "done", ""),
        (Scripted(say("Halt"), "stop_sequence"), "done", ""),
    ],
)
def test_other_endings_yield_no_call_and_leave_a_valid_history(reply, stop, detail):
    with Server([reply, READ, reply, say("Done")]) as server, Talk(server.env) as talk:
        agent = talk.agent()
        first = agent.send(text="It fails")
        again = agent.send(answers(agent.send(text="Go on")))
        assert agent.send(text="Go on").text == "Done"
    assert [(r.stop, r.detail, r.calls) for r in (first, again)] == [(stop, detail, ())] * 2
    assert [request.turn for request in server.requests] == [1, 2, 3, 4]


def test_a_paused_turn_goes_on_but_not_for_ever():
    paused = Scripted(say("One moment."), "pause_turn")
    with Server([paused, READ, *[paused] * 6]) as server, Talk(server.env) as talk:
        agent = talk.agent()
        first = agent.send(text="It fails")
        assert (first.stop, server.requests[1].latest) == ("tools", "\nOne moment.")
        assert agent.send(answers(first)).stop == "cut_off"


@pytest.mark.parametrize(
    ("reply", "written"),
    [(MalformedInput(READ), '{"path":'), (READ | {"input": [1]}, [1]), (READ | {"input": float("nan")}, "NaN")],
)
def test_input_that_is_no_object_reaches_the_caller_to_be_refused(reply, written):
    with Server([reply, say("Sorry")]) as server, Talk(server.env) as talk:
        agent = talk.agent()
        first = agent.send(text="It fails")
        assert first.calls[0].input == written
        assert agent.send(answers(first, "Not an object", is_error=True)).text == "Sorry"


def test_blank_and_unencodable_text_never_makes_an_invalid_request():
    with Server([[say(" "), READ], READ, READ, say("Done")]) as server, Talk(server.env) as talk:
        agent = talk.agent()
        reply = agent.send(text="caf\udce9")
        reply = agent.send(answers(reply, ""), " ")
        reply = agent.send(answers(reply, " ", is_error=True))
        assert agent.send(answers(reply, "\ud800 ж"), "Hurry").text == "Done"
    assert server.requests[-1].latest == "? ж\nHurry"


def test_a_server_that_repeats_or_omits_call_ids():
    script = [[READ | {"id": "same"}] * 2, [READ | {"id": "same"}, READ | {"id": ""}]]
    with Server(script, strict=False) as server, Talk(server.env) as talk:
        agent = talk.agent()
        first = agent.send(text="It fails")
        second = agent.send(answers(first))
    assert len({call.id for call in first.calls + second.calls} - {""}) == 4


def test_an_unanswered_call_is_never_sent():
    with Server([READ]) as server, Talk(server.env) as talk:
        agent = talk.agent()
        agent.send(text="It fails")
        with pytest.raises(ValueError, match="exactly one result"):
            agent.send(text="Go on")


def test_each_request_extends_the_last_and_reads_it_from_the_cache():
    script = [[READ] * (15 if step == 20 else 1) for step in range(50)]  # One turn is longer than the cache looks back.
    with Server([*script, say("Done"), say("Done")]) as server, Talk(server.env) as talk:
        agent = talk.agent()
        reply = agent.send(text="It fails")
        while reply.calls:
            reply = agent.send(answers(reply, "line\n" * 200))
        talk.agent(number=2).send(text="Another lead")
    *steps, fresh = server.requests
    for before, after in pairwise(steps):
        assert after.prefixes[len(before.prefixes) - 1].digest == before.prefixes[-1].digest
        assert after.usage["cache_read_input_tokens"] == before.prefixes[-1].tokens
    assert sum(request.usage["cache_read_input_tokens"] for request in steps) > 0.9 * talk.spent.input_tokens
    assert fresh.usage["cache_read_input_tokens"] > 0


def test_a_prompt_that_cannot_fit_is_not_sent():
    with Server([Scripted(READ, input_tokens=199_000)]) as server, Talk(server.env, model="claude-haiku-4-5") as talk:
        agent = talk.agent()
        reply = agent.send(text="It fails")
        with pytest.raises(ContextOverflow):
            agent.send(answers(reply, "x" * 8000))
    assert len(server.requests) == 1


def test_each_role_has_its_model_and_effort():
    roles = {"sceptic": RoleModel("claude-haiku-5-5", "low")}
    with Server([say("A"), say("B")]) as server, Talk(server.env, roles=roles) as talk:
        talk.agent("fixer").send(text="Mend")
        talk.agent("sceptic").send(text="Doubt")
    assert [(request.body["model"], request.body.get("output_config")) for request in server.requests] == [
        ("claude-opus-5-6", None),
        ("claude-haiku-5-5", {"effort": "low"}),
    ]


def test_parallel_agents_overlap_and_keep_their_own_histories():
    together = threading.Barrier(4, timeout=30)

    def echo(request):
        together.wait()
        return call("read_file", path=request.latest)

    def work(number):
        agent = talk.agent(number=number)
        reply = agent.send(text=f"lead {number}")
        for _ in range(5):
            reply = agent.send(answers(reply, reply.calls[0].input["path"]))
        return reply.calls[0].input["path"]

    with Server(echo, lacks=["thinking"]) as server, Talk(server.env) as talk, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 5))) == ["lead 1", "lead 2", "lead 3", "lead 4"]
    assert len(talk.warnings) == 1
