"""A session and its markdown, kept in step."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

from ..session import Session, Status
from ..text import one_line, printable
from .document import Document
from .entries import Item
from .layouts import FORMAT, OURS, WORKFLOW
from .outline import HEADER, dedent, is_filler, lines_of
from .reading import problem_with
from .slots import Data, assemble, flatten
from .spelling import FIELD, field_chunks, is_placeholder, key_of, read_field
from .statuses import AWAITING_VERIFICATION, known_word, meaning, workflow_word
from .storage import Storage

_STATE = ("status", "unknown_status", "checkpoint")  # Read and written together.
_CONTENT = [name for name in Session.model_fields if name not in ("slug", *_STATE)]
_BRIEF = ("description", "created", "updated", "abandoned", "hypothesis", "next_action")
_SKELETON = (
    "# Debug: {slug}\n\nStatus: investigating\nMode: find_and_fix\nFormat: gsd-debug {format}\n\n"
    "## Symptoms\n- Expected:\n- Actual:\n- Errors:\n- Timeline:\n- Reproduction:\n\n"
    "## Hypotheses Tested\n\n## Evidence\n\n## Root Cause\n\n## Solution\n\n## Notes\n"
)


class DebugFile:
    """Any bytes can be read as one; `refusal` says whether they should be."""

    def __init__(self, data: bytes, slug: str) -> None:
        self.slug = slug
        self._storage = Storage.of(data)
        self.document = Document(self._storage.text)

    @classmethod
    def new(cls, session: Session) -> "DebugFile":
        file = cls(_SKELETON.format(slug=one_line(session.slug), format=FORMAT).encode(), session.slug)
        file.update(session.model_dump())
        return file

    @property
    def text(self) -> str:
        return "".join(self.document.pieces())

    def to_bytes(self) -> bytes:
        return self._storage.encode(self.text)

    @property
    def refusal(self) -> str | None:
        version = re.match(r"gsd-debug (\d{1,9})", (self.document.get("format") or "").lower())
        if version and int(version[1]) > FORMAT:
            return f"is in format {version[1]}, and this gsd-debug reads up to format {FORMAT}. Upgrade gsd-debug"
        if self.document.has_conflict:
            return "holds an unresolved merge conflict"
        return None if self._storage.decoded.text.strip() else "is empty"

    @cached_property
    def data(self) -> Data:
        """The session, dumped. Do not change it."""
        return self._read(_CONTENT).model_dump()

    def session(self) -> Session:
        return Session.model_validate(self.data)

    def brief(self) -> Session:
        """Only what a list of sessions shows, which needs few of the sections."""
        return self._read(_BRIEF)

    def update(self, new: Data) -> None:
        """Rewrite the lines of what differs."""
        old, document = self.data, self.document
        changed = [name for name in _CONTENT if new[name] != old[name]]
        if new["root_cause"] and not old["root_cause"]:
            solution = document.get("root_cause.solution")
            if solution and solution != new["root_cause"]["solution"]:
                document.keep(solution)
        is_unversioned = document.layout is OURS and not document.get("format")
        for name in dict.fromkeys([*changed, *(["hypothesis"] if is_unversioned else [])]):
            self._write(name, new[name])
        if any(new[name] != old[name] for name in _STATE):
            self._write_state(new)
        self._write_format(new != old)
        self.data = new

    def changed_files(self) -> list[str]:
        """What the kept fixes touched."""
        kept = [file for step in self.data["iterations"] if step["action"] == "kept" for file in step["files"]]
        listed = self.document.get("files_changed") if self.document.layout is WORKFLOW else None
        named = [name.strip("-*[]\"'` ") for name in re.split(r"[,\n]", listed or "")]
        return list(dict.fromkeys([*filter(None, named), *kept]))

    def notes(self) -> str:
        """The text that the session does not hold, under its headings."""
        notes: list[str] = []
        for section in self.document.sections:
            part = self.document.part(section)
            text = "".join(
                part.listed[1].remarks(block.raw) if block.slot and part and part.listed else block.raw
                for block in self.document.blocks(section)
                if (part and part.listed) or block.slot in (None, "files_changed")
            )
            text = re.sub(r"(?im)^(?:# debug(?: session)?:.*|\| # \| Hypothesis .*\n\|-.*|---\s*?)$", "", text)
            if not is_filler(text) and not is_placeholder(text.strip()):
                notes.append(section.heading + re.sub(r"\n{3,}", "\n\n", text.strip("\r\n")))
            elif section.name is None:
                notes.append(section.heading.strip())
        return printable("\n\n".join(notes))

    def warnings(self) -> list[str]:
        """A line for each header field whose value was not understood, and so is ignored."""
        header = self.document.sections[0]
        problems = [
            (block, problem_with(block, self.document.layout.parts[HEADER])) for block in self.document.blocks(header)
        ]
        return [
            f"Ignored '{one_line(block.raw, 80)}': {problem}."
            for block, problem in problems
            if problem and (self.document.layout is OURS or key_of(block.raw) in ("created", "updated"))
        ]

    def _read(self, names: Collection[str]) -> Session:
        values = {name: self._read_field(name) for name in names} | self._read_state()
        return Session.model_validate({"slug": self.slug} | {k: v for k, v in values.items() if v is not None})

    def _read_field(self, name: str) -> Any:
        document = self.document
        value = assemble(name, document.get)
        if name == "hypotheses" and document.layout is WORKFLOW:
            return [*self._only_theirs(value), *value]
        if name == "hypothesis" and value is None and not any(document.places(name)):
            return self._implied_hypothesis()
        return value

    def _implied_hypothesis(self) -> str | None:
        document = self.document
        if document.layout is OURS:  # Written by hand, it has no Current Focus.
            alive = (
                [] if document.get("format") else [h for h in document.get("hypotheses") if h["state"] != "eliminated"]
            )
            return max(reversed(alive), key=lambda item: item["state"] == "confirmed")["text"] if alive else None
        focus = [section for section in document.sections if section.name == "Current Focus"]
        for block in (block for section in focus for block in document.blocks(section)):
            if key_of(block.raw) == "reasoning checkpoint":
                nested = field_chunks("\n".join([*dedent(lines_of(block.raw)[1:]), ""]), ["hypothesis"], run_on=True)
                stated = [raw for raw in nested if key_of(raw) == "hypothesis"]
                return read_field(stated[0], yaml=True, placeholders=True) if stated else None
        return None

    def _read_state(self) -> Data:
        """`Stage` says what the status word cannot, and holds only until someone else changes that word."""
        document = self.document
        word = self._word()
        status, stage = meaning(word), document.get("stage")
        is_unknown = bool(word) and not known_word(word)
        is_workflow = document.layout is WORKFLOW
        if stage and (is_unknown or (is_workflow and workflow_word(stage, word) == word)):
            status, checkpoint = stage, assemble("checkpoint", document.get)
        else:
            checkpoint = _implied_checkpoint(status) if is_workflow else assemble("checkpoint", document.get)
        return {"status": status, "unknown_status": word if is_unknown else None, "checkpoint": checkpoint}

    def _word(self) -> str:
        return (self.document.get("status") or "").partition("\n")[0]

    def _write(self, name: str, value: Any) -> None:
        document = self.document
        if name == "hypotheses" and document.layout is WORKFLOW:
            value = self._share_hypotheses(value)
        if name == "hypothesis" and not value and not any(document.places(name)) and self._implied_hypothesis():
            document.set(name, "…")  # Makes a place, so that the blank hides the implied one.
        slots = flatten(name, value)
        if name == "mode":
            slots[name] = value
        if name == "root_cause" and value and document.layout is OURS:
            slots["root_cause.proof"] = value["proof"]
        for slot, content in slots.items():
            document.set(slot, content)
        if name == "iterations" and document.layout is WORKFLOW:
            kept = [file for step in value if step["action"] == "kept" for file in step["files"]]
            if set(kept) - set(known := self.changed_files()):
                document.set("files_changed", ", ".join(dict.fromkeys([*known, *kept])))

    def _write_state(self, new: Data) -> None:
        document = self.document
        is_workflow = document.layout is WORKFLOW
        status: Status = new["status"]
        word = new["unknown_status"] or (workflow_word(status, self._word()) if is_workflow else status)
        self._write_word(word)
        is_implied = is_workflow and new["checkpoint"] == _implied_checkpoint(meaning(word))
        is_said = meaning(word) == status and (is_implied or not is_workflow)
        document.set("stage", None if is_said else status)
        self._write("checkpoint", None if is_said and is_implied else new["checkpoint"])

    def _write_word(self, word: str) -> None:
        """Swap only the word, which keeps its quotes and any remark after it."""
        current = known_word(self._word())
        block = next((block for _, block in self.document.places("status") if block.value), None)
        if block and current and known_word(word) == word and current in block.raw:
            label = FIELD.match(block.raw)
            start = label.end() if label and not block.is_prose else 0
            block.raw = block.raw[:start] + block.raw[start:].replace(current, word, 1)
            block.value = block.value.replace(current, word, 1)
        elif word != self._word():
            if block and (block.is_prose or "\n" in block.value or len(block.value.split()) > 3):
                self.document.keep(block.value)
            self.document.set("status", word)

    def _write_format(self, changed: bool) -> None:
        document = self.document
        if not changed:
            return
        if document.layout is OURS:
            return document.set("format", document.get("format") or f"gsd-debug {FORMAT}")
        added = [part for section in document.sections if (part := document.part(section)) and not part.yaml]
        slots = {slot for part in added for slot in part.slots} - {"format"}
        in_use = any(
            section.name in {part.title for part in added} for slot in slots for section, _ in document.places(slot)
        )
        return document.set("format", f"gsd-debug {FORMAT}" if in_use else None)

    def _only_theirs(self, ours: list[Item]) -> list[Item]:
        texts = {item["text"] for item in ours}
        return [item for item in self.document.get("eliminated") if item["text"] not in texts]

    def _share_hypotheses(self, hypotheses: list[Item]) -> list[Item]:
        """Bring the workflow's list of dead ends up to date, and return what our own section has to hold."""
        theirs: list[Item] = self.document.get("eliminated")
        latest = {item["text"]: item for item in hypotheses}
        kept = [
            item
            for item in theirs
            if item["text"] in latest
            and (item["state"] != "eliminated" or latest[item["text"]]["state"] == "eliminated")
        ]
        texts = {item["text"] for item in kept}
        added = [item for text, item in latest.items() if item["state"] == "eliminated" and text not in texts]
        self.document.set("eliminated", [*kept, *added])
        theirs = self.document.get("eliminated")
        same = next(
            (at for at, pair in enumerate(zip(theirs, hypotheses, strict=False)) if pair[0] != pair[1]),
            min(len(theirs), len(hypotheses)),
        )
        rest = hypotheses[same:]
        return rest if [*self._only_theirs(rest), *rest] == hypotheses else hypotheses


def _implied_checkpoint(status: Status) -> Data | None:
    return AWAITING_VERIFICATION.model_dump() if status == "fixed" else None
