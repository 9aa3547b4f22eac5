"""The agent loop: ask the model, run its calls, and repeat until something ends the work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from ..lab.app.access import DatabaseWithheld
from ..prompts.render import phrase
from ..state.errors import Cancelled
from ..state.images import Image
from ..state.session import Usage
from ..state.text import one_line
from .interface.endings import Ending, Reset, Stuck
from .interface.events import AgentSaid, Notice, Spent, ToolUsed, Working
from .model.protocol import AgentId, ContextOverflow, Listener, Model, Reply, ToolCall, ToolResult
from .roles import EDITING, Role
from .spending import SpendLimit
from .stalls import StallDetector
from .tools.context import ToolContext
from .tools.conventions import conventions
from .tools.tool import Illustrated, Refusal
from .window import Window

_SUBJECTS = ("command", "url", "pattern", "path", "glob", "tests", "file")


@dataclass
class Agent:
    """One empty context. Its history lives and dies inside `work`."""

    id: AgentId
    role: Role
    context: ToolContext
    budget: SpendLimit
    window: Window
    _reply_tokens: int = 0
    _unpaid_turns: int = 0  # A turn is counted with its first spend, however many attempts it takes.

    def work(self, model: Model, briefing: str, images: Sequence[Image] = ()) -> Ending:
        """Raises `OutOfBudget`, `ModelError` or `Cancelled` when the whole run must stop."""
        reserve = partial(self.budget.reserve, cancel=self.context.cancel)
        listener = Listener(self._narrate, self._warn, self._spend, reserve)
        specs = [spec for spec in self.role.specs if self.role.tools[spec.name].offered(self.context)]
        conversation = model.converse(self.id, self.role.prompt, specs, listener, self.context.cancel)
        stalls = StallDetector()
        results: list[ToolResult] = []
        text, images = self.window.fit_briefing(briefing, images)
        notes = self.context.user_notes
        text = f"{notes.introduction()}\n\n{text}"
        last_turn = False
        turn = 0
        while True:
            turn += 1
            self._begin_turn()
            text = f"{text}\n{self._cleaned(notes.news())}".strip()
            try:
                reply, images = conversation.send(results, text, images), ()
            except ContextOverflow:
                return Reset()
            if reply.stop == "refused":
                why = one_line(self._cleaned(reply.detail), 400) or "a refusal, with no reason given"
                return Stuck(f"The model declined to go on ({why}).", reply.other_model)
            results, ending = self._run_calls(reply.calls, partial(self._must_wait, model, turn, last_turn))
            if ending or last_turn or self.window.burst(reply.context_tokens, self._reply_tokens):
                return ending or Reset()
            stalls.observe(reply, results)
            if reason := stalls.reason_to_stop:
                return Stuck(f"The {self.role.name} {reason}.")
            last_turn = self.window.nearly_full(reply.context_tokens, results)
            results = self.window.fit_results(reply.context_tokens, results)
            text = self._ask_to_save_state() if last_turn else f"{self._nudge(reply, stalls)}\n{self._news()}".strip()
            text = text if last_turn else f"{text}\n{conventions(self.context)}".strip()

    def _begin_turn(self) -> None:
        if self.context.cancel.is_set():
            raise Cancelled
        self.budget.take_turn()
        self._unpaid_turns = 1
        self.context.emit(Working(f"{self.id} is thinking"))

    def _must_wait(self, model: Model, turn: int, last_turn: bool) -> bool:
        """An agent that has room hears the user's latest note before it ends. A replay does as its recording did."""
        recorded = model.recorded_put_off(self.id, turn)
        return self.context.user_notes.waiting and not last_turn if recorded is None else recorded

    def _run_calls(
        self, calls: Sequence[ToolCall], must_wait: Callable[[], bool]
    ) -> tuple[list[ToolResult], Ending | None]:
        """Run a reply's calls in order, but an ending last: notes that follow it in the reply must not be lost."""
        results: dict[str, ToolResult] = {}
        edit_failed = False
        for call in sorted(calls, key=self._is_ending):
            if self.context.cancel.is_set():
                raise Cancelled
            put_off = self._is_ending(call) and must_wait()
            try:
                if put_off:
                    raise Refusal("put_off", name=call.name)
                if edit_failed and call.name == "submit_fix":
                    raise Refusal("earlier_call_failed", name=call.name)
                outcome = self._call(call)
            except Refusal as refusal:
                results[call.id] = ToolResult(call.id, self._cleaned(str(refusal)), is_error=True, put_off=put_off)
                self._announce(call, error=results[call.id].text.partition("\n")[0])
                edit_failed |= self.role.tools.get(call.name) in EDITING
                continue
            if not isinstance(outcome, str | Illustrated):
                return [], outcome
            text, image = (outcome, None) if isinstance(outcome, str) else (outcome.text, outcome.image)
            results[call.id] = ToolResult(call.id, self._cleaned(text), image=image)
        return [results[call.id] for call in calls], None

    def _is_ending(self, call: ToolCall) -> bool:
        return self.role.tools.get(call.name) in self.role.ends_with

    def _call(self, call: ToolCall) -> str | Illustrated | Ending:
        if not (tool := self.role.tools.get(call.name)):
            raise Refusal("unknown_tool", name=one_line(call.name, 60), names=list(self.role.tools))
        self._announce(call)
        try:
            return tool(self.context, call.input)
        except DatabaseWithheld as error:
            raise Refusal("withheld", error=error) from error
        except (OSError, ValueError) as error:  # Such as a name too long for the file system, or one holding a NUL.
            raise Refusal("failed", error=error) from error

    def _cleaned(self, text: str) -> str:
        return self.context.redactor.clean(text)

    def _nudge(self, reply: Reply, stalls: StallDetector) -> str:
        if reply.stop == "cut_off":
            return phrase("results.cut_off")
        if not reply.calls:
            return phrase("results.no_call", endings=[tool.name for tool in self.role.ends_with])
        return phrase("results.repeating") if stalls.doubtful else ""

    def _ask_to_save_state(self) -> str:
        return phrase("results.save_state", can_record="checkpoint" in self.role.tools)

    def _news(self) -> str:
        """What parallel debuggers have eliminated since this agent's last turn."""
        eliminated = [each for each in self.context.record.session.hypotheses if each.state == "eliminated"]
        news = [each for each in eliminated if each.text not in self.context.known_hypotheses]
        self.context.known_hypotheses.update(each.text for each in news)
        return self._cleaned(phrase("results.eliminated", hypotheses=news)) if news else ""

    def _announce(self, call: ToolCall, error: str = "") -> None:
        subject = next((value for key in _SUBJECTS if (value := call.arguments.get(key))), "")
        words = " ".join(map(str, cast(list[object], subject))) if isinstance(subject, list) else str(subject)
        self.context.emit(ToolUsed(str(self.id), one_line(call.name, 60), one_line(self._cleaned(words)), error))

    def _narrate(self, text: str) -> None:
        self.context.emit(AgentSaid(str(self.id), self._cleaned(text)))

    def _warn(self, text: str) -> None:
        self.context.emit(Notice(self._cleaned(text), warning=True))

    def _spend(self, usage: Usage) -> None:
        usage += Usage(turns=self._unpaid_turns)
        self._unpaid_turns, self._reply_tokens = 0, usage.output_tokens
        self.context.emit(Spent(self.budget.spend(usage)))
        with self.context.record.edit() as session:
            session.usage += usage
