"""Where each part of a session stands in a file, in our layout and in the GSD workflow's."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from ..session import Checkpoint, Mode, Proof, Session, Status
from . import entries
from .codecs import CODE, FLAG, INTEGER, MINUTE, SECONDS, SPENT, TEXT, UTC_MINUTE, Codec, choice
from .entries import Entries
from .outline import HEADER, Heading
from .spelling import plain_key
from .workflow_entries import WorkflowEvidence, WorkflowHypotheses

FORMAT = 1
NOTES = "Notes"
ADDED = "gsd-debug: "  # Starts the heading of a section that we add to the workflow's files.


@dataclass(frozen=True)
class Field:
    slot: str
    label: str
    codec: Codec = TEXT
    synonyms: tuple[str, ...] = ()
    placeholders: bool = False  # Whether `TBD` or `(none yet)` means that there is no value.


@dataclass(frozen=True)
class Part:
    """A kind of section. It holds fields, a list, or prose; with both fields and prose, whichever is written there."""

    title: str
    fields: tuple[Field, ...] = ()
    listed: tuple[str, Entries] | None = None
    prose: str | None = None
    synonyms: tuple[str, ...] = ()
    yaml: bool = False
    permanent: bool = False  # Whether the heading stays when there is nothing under it.
    other_keys: tuple[str, ...] = ()  # Keys that we do not read, but that end the field before them.
    keys: dict[str, Field | None] = field(default_factory=dict[str, Field | None], init=False)

    def __post_init__(self) -> None:
        self.keys.update(dict.fromkeys(self.other_keys))
        self.keys.update({plain_key(key): each for each in self.fields for key in (each.label, *each.synonyms)})

    @property
    def slots(self) -> list[str]:
        return [each.slot for each in self.fields] + [
            slot for slot in (self.listed and self.listed[0], self.prose) if slot
        ]


class Layout:
    def __init__(self, name: Literal["ours", "workflow"], *parts: Part) -> None:
        self.name = name
        self.parts = {part.title: part for part in parts}
        self.homes = {slot: [part for part in parts if slot in part.slots] for part in parts for slot in part.slots}
        self._titles = {plain_key(title): part.title for part in parts[1:] for title in (part.title, *part.synonyms)}

    def name_of(self, heading: Heading) -> str | None:
        for key in _heading_keys(heading.title[:200], heading.level):
            if key in self._titles:
                return self._titles[key]
        return None


@lru_cache(maxsize=512)
def _heading_keys(title: str, level: int) -> tuple[str, ...]:
    """`2. Root Cause (confirmed)` also counts as `root cause`. But `### Hypothesis: ...` is an entry in a list."""
    start = re.split(r"[(（/:—–]| - " if level < 3 else r"[(（/]", title)[0]
    return plain_key(title), plain_key(start).lstrip("0123456789 ")


def _literal(model: type[Session] | type[Checkpoint], name: str) -> Codec:
    return choice(model.model_fields[name].annotation)


_MODE = choice(
    Mode, find_root_cause_only="investigate_only", diagnose_only="investigate_only", diagnose="investigate_only"
)
_STATUS = Field("status", "Status")
_CREATED = Field("created", "Created", MINUTE, ("date", "date created", "opened", "started"))
_UPDATED = Field("updated", "Updated", MINUTE, ("last updated",))
_DESCRIPTION = Field("description", "Description", synonyms=("trigger", "issue"))
_SETTINGS = (
    Field("stage", "Stage", choice(Status)),
    Field("abandoned", "Abandoned", FLAG),
    Field("kind", "Kind", _literal(Session, "kind")),
    Field("mode", "Mode", _MODE),
    Field("test_command", "Test command", CODE),
    Field("repro_command", "Repro command", CODE),
    Field("faster_than", "Faster than", SECONDS),
    Field("commit", "Commit"),
    Field("plan", "Plan"),
    Field("usage", "Spent", SPENT),
    Field("format", "Format"),
)
_SYMPTOMS = (
    Field("symptoms.expected", "Expected", synonyms=("expected behavior", "expected behaviour", "expected result")),
    Field("symptoms.actual", "Actual", synonyms=("actual behavior", "actual behaviour", "actual result", "observed")),
    Field("symptoms.errors", "Errors", synonyms=("error", "error message", "error messages")),
    Field("symptoms.timeline", "Timeline", synonyms=("started", "when started")),
    Field(
        "symptoms.reproduction",
        "Reproduction",
        synonyms=("repro", "reproduce", "steps to reproduce", "reproduction steps"),
    ),
)
_FOCUS = (
    Field("hypothesis", "Hypothesis", synonyms=("current hypothesis", "working hypothesis"), placeholders=True),
    Field("next_action", "Next action", synonyms=("next", "next step", "next steps", "next actions")),
)
_HANDOVER = Field("handover", "Handover")
_HYPOTHESES = Part("Hypotheses Tested", listed=("hypotheses", entries.HYPOTHESES), synonyms=("hypotheses",))
_FURTHER = (
    Part(
        "Proof",
        (
            Field("root_cause.file", "File"),
            Field("root_cause.line", "Line", INTEGER),
            Field("root_cause.proof", "Proof", choice(Proof)),
            Field("root_cause.stale", "Stale", FLAG),
            Field("root_cause.proof_detail", "Detail"),
            Field("root_cause.proof_command", "Command", CODE),
            Field("root_cause.patch", "Patch"),
        ),
    ),
    Part(
        "Checkpoint",
        (
            Field("checkpoint.kind", "Kind", _literal(Checkpoint, "kind")),
            Field("checkpoint.subject", "Subject", _literal(Checkpoint, "subject")),
            Field("checkpoint.message", "Message"),
            Field("checkpoint.secret_name", "Secret"),
            Field("checkpoint.diff", "Diff"),
        ),
    ),
    Part("Answers", listed=("answers", entries.ANSWERS)),
    Part("Iterations", listed=("iterations.rows", entries.ITERATION_ROWS)),
    Part("Iteration Details", listed=("iterations.details", entries.ITERATION_DETAILS)),
    Part("Objections", listed=("objections", entries.LINES)),
    Part("Target Tests", listed=("targets", entries.NAMES)),
    Part("Suspects", listed=("suspects", entries.SUSPECTS)),
    Part("Leads", listed=("leads", entries.LINES)),
    Part("Secrets Needed", listed=("secret_names", entries.NAMES)),
    Part("Cited Files", listed=("file_hashes", entries.HASHES)),
    Part("Log", listed=("log", entries.MOMENTS)),
)

OURS = Layout(
    "ours",
    Part(HEADER, (_CREATED, _STATUS, _UPDATED, _DESCRIPTION, *_SETTINGS), permanent=True),
    Part("Symptoms", _SYMPTOMS, synonyms=("symptom",), permanent=True),
    Part("Current Focus", (*_FOCUS, _HANDOVER)),
    replace(_HYPOTHESES, permanent=True),
    Part("Evidence", listed=("evidence", entries.EVIDENCE), permanent=True),
    Part("Root Cause", prose="root_cause.summary", permanent=True),
    Part("Solution", prose="root_cause.solution", permanent=True),
    *_FURTHER,
    Part(NOTES, permanent=True),
)


def _lower(*fields: Field) -> tuple[Field, ...]:
    return tuple(replace(each, label=each.label.lower().replace(" ", "_")) for each in fields)


def _theirs(title: str, *synonyms: str, prose: str | None = None, listed: tuple[str, Entries] | None = None) -> Part:
    return Part(title, prose=prose, listed=listed, synonyms=synonyms, yaml=True, permanent=True)


_RESOLUTION = (
    Field("root_cause.summary", "root_cause", synonyms=("root causes", "root cause s", "cause"), placeholders=True),
    Field(
        "root_cause.solution",
        "fix",
        synonyms=("solution", "fix applied", "suggested fix", "proposed fix", "fix direction"),
        placeholders=True,
    ),
    Field("files_changed", "files_changed", placeholders=True),
)

WORKFLOW = Layout(
    "workflow",
    replace(
        _theirs(HEADER),
        fields=(
            *_lower(_STATUS, replace(_CREATED, codec=UTC_MINUTE), replace(_UPDATED, codec=UTC_MINUTE), *_FOCUS),
            Field("description", "trigger", synonyms=("description", "issue", "symptom", "title")),
            Field(
                "mode", "goal", Codec(_MODE.read, lambda mode: mode.replace("investigate_only", "find_root_cause_only"))
            ),
            *_RESOLUTION,
        ),
    ),
    replace(
        _theirs("Current Focus", "focus", "当前焦点"),
        fields=_lower(*_FOCUS),
        other_keys=("test", "testing", "expecting", "reasoning checkpoint", "tdd checkpoint"),
    ),
    replace(
        _theirs(
            "Symptoms",
            "symptom",
            "problem",
            "症状",
            "симптомы",
            "проблема",
            "síntomas",
            "sintomas",
            prose="symptoms.actual",
        ),
        fields=_lower(*_SYMPTOMS[:3], Field("symptoms.timeline", "started", synonyms=("timeline",)), _SYMPTOMS[4]),
    ),
    _theirs(
        "Eliminated",
        "eliminated hypotheses",
        "hypotheses eliminated",
        "ruled out",
        listed=("eliminated", WorkflowHypotheses(eliminated=True)),
    ),
    _theirs("Hypotheses", "hypotheses tested", listed=("eliminated", WorkflowHypotheses(eliminated=False))),
    _theirs(
        "Evidence", "evidence log", "evidence summary", "findings", "证据", listed=("evidence", WorkflowEvidence())
    ),
    replace(_theirs("Resolution", prose="root_cause.solution"), fields=_RESOLUTION, other_keys=("verification",)),
    _theirs(
        "Root Cause",
        "root causes",
        "root cause analysis",
        "root cause found",
        "root cause identified",
        "root cause confirmed",
        "confirmed root cause",
        "diagnosis",
        *("根因", "根本原因", "корневая причина", "causa raíz", "causa raiz"),
        prose="root_cause.summary",
    ),
    _theirs(
        "Fix",
        "solution",
        "fixes",
        "the fix",
        "fix applied",
        "fixes applied",
        "proposed fix",
        "recommended fix",
        "suggested fix",
        "fix direction",
        "suggested fix direction",
        prose="root_cause.solution",
    ),
    _theirs("Expected", *_SYMPTOMS[0].synonyms, prose="symptoms.expected"),
    _theirs("Actual", *_SYMPTOMS[1].synonyms, prose="symptoms.actual"),
    _theirs("Errors", *_SYMPTOMS[2].synonyms, prose="symptoms.errors"),
    _theirs("Timeline", prose="symptoms.timeline"),
    _theirs("Reproduction", *_SYMPTOMS[4].synonyms, prose="symptoms.reproduction"),
    _theirs("Status", prose="implied.status"),
    _theirs("Hypothesis", "current hypothesis", prose="implied.hypothesis"),
    _theirs("Next Action", "next step", "next steps", prose="implied.next_action"),
    Part(ADDED + "Session", (_CREATED, _UPDATED, _DESCRIPTION, _HANDOVER, *_SETTINGS)),
    *(replace(part, title=ADDED + part.title, synonyms=()) for part in (_HYPOTHESES, *_FURTHER)),
    Part(ADDED + NOTES, permanent=True),
)
