"""Where each part of a session stands in a file, in our layout and in the GSD workflow's."""

import re
from dataclasses import replace

from ..session import Checkpoint, ExperimentOutcome, Mode, Proof, Session, Status
from . import lists, timings
from .codecs import CODE, FLAG, INTEGER, MINUTE, SECONDS, SPENT, UTC_MINUTE, Codec, choice
from .entries import Entries
from .layout import Field, Layout, Part
from .outline import HEADER, Heading
from .workflow_entries import WorkflowEvidence, WorkflowHypotheses

FORMAT = 1
NOTES = "Notes"
ADDED = "gsd-debug: "  # Starts the heading of a section that we add to the workflow's files.


def _literal(model: type[Session] | type[Checkpoint], name: str) -> Codec:
    return choice(model.model_fields[name].annotation)


_MODE = choice(
    Mode, find_root_cause_only="investigate_only", diagnose_only="investigate_only", diagnose="investigate_only"
)
_STATUS = Field("status", "Status")
_CREATED = Field("created", "Created", MINUTE)
_UPDATED = Field("updated", "Updated", MINUTE)
_DESCRIPTION = Field("description", "Description")
_SETTINGS = (
    Field("stage", "Stage", choice(Status)),
    Field("abandoned", "Abandoned", FLAG),
    Field("kind", "Kind", _literal(Session, "kind")),
    Field("mode", "Mode", _MODE),
    Field("folder", "Folder", CODE),
    Field("test_command", "Test command", CODE),
    Field("repro_command", "Repro command", CODE),
    Field("debugger_command", "Repro command by model", CODE),
    Field("works_command", "Works command", CODE),
    Field("faster_than", "Faster than", SECONDS),
    Field("commit_prefix", "Commit prefix", CODE),
    Field("branch", "Fix branch", CODE),
    Field("serve", "Serve command", CODE),
    Field("url", "App URL", CODE),
    Field("reset", "Reset command", CODE),
    Field("copy_database", "Copy database", CODE),
    Field("targets_named", "Targets named", FLAG),
    Field("measured", "Measured", FLAG),
    Field("commit", "Commit"),
    Field("plan", "Plan"),
    Field("usage", "Spent", SPENT),
    Field("format", "Format"),
)
_SYMPTOMS = (
    Field("symptoms.expected", "Expected"),
    Field("symptoms.actual", "Actual"),
    Field("symptoms.errors", "Errors"),
    Field("symptoms.timeline", "Timeline"),
    Field("symptoms.reproduction", "Reproduction"),
)
_FOCUS = (
    Field("hypothesis", "Hypothesis", placeholders=True),
    Field("next_action", "Next action"),
)
_HANDOVER = Field("handover", "Handover")
_HYPOTHESES = Part("Hypotheses Tested", listed=("hypotheses", lists.HYPOTHESES))
_FURTHER = (
    Part(
        "Proof",
        (
            Field("root_cause.file", "File"),
            Field("root_cause.line", "Line", INTEGER),
            Field("root_cause.proof", "Proof", choice(Proof)),
            Field("root_cause.experiment", "Experiment", choice(ExperimentOutcome)),
            Field("root_cause.stale", "Stale", FLAG),
            Field("root_cause.proof_detail", "Detail"),
            Field("root_cause.proof_command", "Command", CODE),
            Field("root_cause.check_by_model", "Check by model", FLAG),
            Field("root_cause.patch", "Patch"),
            Field("root_cause.unproven_patch", "Edits not proven"),
            Field("root_cause.fix_patch", "Whole fix"),
            Field("root_cause.fix_subject", "Commit subject"),
        ),
    ),
    Part("Counter Checks", listed=("root_cause.counter_checks", lists.COUNTER_CHECKS)),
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
    Part("Answers", listed=("answers", lists.ANSWERS)),
    Part("User Instructions", listed=("instructions", lists.LINES)),
    Part("Iterations", listed=("iterations.rows", lists.ITERATION_ROWS)),
    Part("Iteration Details", listed=("iterations.details", lists.ITERATION_DETAILS)),
    Part("Objections", listed=("objections", lists.LINES)),
    Part("Target Tests", listed=("targets", lists.NAMES)),
    Part("Further Checks", listed=("checks", lists.NAMES)),
    Part("Suspects", listed=("suspects", lists.SUSPECTS)),
    Part("Digest", (Field("digest", "Calls"),)),
    Part("Requests", listed=("requests", timings.REQUESTS)),
    Part("Repeated Statements", listed=("repeated", timings.REPEATED)),
    Part("Hot Functions", listed=("hot", timings.HOT)),
    Part("Profile", listed=("stacks", timings.STACKS)),
    Part("Attached Files", listed=("attachments", lists.ATTACHMENTS)),
    Part("Leads", listed=("leads", lists.LINES)),
    Part("Secrets Needed", listed=("secret_names", lists.NAMES)),
    Part("Cited Files", listed=("file_hashes", lists.HASHES)),
    Part("Log", listed=("log", lists.MOMENTS)),
)

OURS = Layout(
    Part(HEADER, (_CREATED, _STATUS, _UPDATED, _DESCRIPTION, *_SETTINGS), permanent=True),
    Part("Symptoms", _SYMPTOMS, permanent=True),
    Part("Current Focus", (*_FOCUS, _HANDOVER)),
    replace(_HYPOTHESES, permanent=True),
    Part("Evidence", listed=("evidence", lists.EVIDENCE), permanent=True),
    Part("Root Cause", prose="root_cause.summary", permanent=True),
    Part("Solution", prose="root_cause.solution", permanent=True),
    *_FURTHER,
    Part(NOTES, permanent=True),
)


def _lower(*fields: Field) -> tuple[Field, ...]:
    return tuple(replace(each, label=each.label.lower().replace(" ", "_")) for each in fields)


def _theirs(title: str, prose: str | None = None, listed: tuple[str, Entries] | None = None) -> Part:
    return Part(title, prose=prose, listed=listed, yaml=True, permanent=True)


_RESOLUTION = (
    Field("root_cause.summary", "root_cause", placeholders=True),
    Field("root_cause.solution", "fix", placeholders=True),
    Field("files_changed", "files_changed", placeholders=True),
)
_GOAL = Codec(_MODE.read, lambda mode: mode.replace("investigate_only", "find_root_cause_only"))
_FRONT_MATTER = (
    *_lower(_STATUS, replace(_CREATED, codec=UTC_MINUTE), replace(_UPDATED, codec=UTC_MINUTE)),
    Field("description", "trigger"),
    Field("mode", "goal", _GOAL),
)

WORKFLOW = Layout(
    replace(_theirs(HEADER), fields=(*_FRONT_MATTER, *_lower(*_FOCUS, *_SYMPTOMS), *_RESOLUTION)),
    replace(
        _theirs("Current Focus"),
        fields=_lower(*_FOCUS),
        other_keys=("test", "testing", "expecting", "reasoning checkpoint", "tdd checkpoint"),
    ),
    replace(
        _theirs("Symptoms", prose="symptoms.actual"),
        fields=_lower(*_SYMPTOMS[:3], Field("symptoms.timeline", "started"), _SYMPTOMS[4]),
    ),
    _theirs("Eliminated", listed=("eliminated", WorkflowHypotheses(eliminated=True))),
    _theirs("Hypotheses Tested", listed=("eliminated", WorkflowHypotheses(eliminated=False))),
    _theirs("Evidence", listed=("evidence", WorkflowEvidence())),
    replace(_theirs("Resolution", prose="root_cause.solution"), fields=_RESOLUTION, other_keys=("verification",)),
    _theirs("Root Cause", prose="root_cause.summary"),
    _theirs("Fix", prose="root_cause.solution"),
    *(_theirs(symptom.label, prose=symptom.slot) for symptom in _SYMPTOMS),
    _theirs("Status", prose="implied.status"),
    _theirs("Hypothesis", prose="implied.hypothesis"),
    _theirs("Next Action", prose="implied.next_action"),
    Part(ADDED + "Session", (_CREATED, _UPDATED, _DESCRIPTION, _HANDOVER, *_SETTINGS)),
    *(replace(part, title=ADDED + part.title) for part in (_HYPOTHESES, *_FURTHER)),
    Part(ADDED + NOTES, permanent=True),
)

_OUR_FORMAT = re.compile(r"^[ *-]{0,4}format\W{1,4}gsd-debug", re.MULTILINE | re.IGNORECASE)
_OUR_HEADER = re.compile(r"^# Debug: [^\n]*+\s++Created: [^\n]*+\s++Status: ", re.MULTILINE | re.IGNORECASE)
_FRONT_MATTER_STATUS = re.compile(r"\s*+---\s*?\n(?:(?!---)[^\n]*+\n)*?status:")


def layout_of(text: str, headings: list[Heading]) -> Layout:
    first = next((heading.start for heading in headings if WORKFLOW.name_of(heading)), len(text))
    if _OUR_FORMAT.search(text, 0, first):
        return OURS
    names = {WORKFLOW.name_of(heading) for heading in headings}
    if names & {"Resolution", "Eliminated"} or _FRONT_MATTER_STATUS.match(text):
        return WORKFLOW
    tested = any(heading.title.strip().lower().startswith("hypotheses tested") for heading in headings)
    return OURS if tested or _OUR_HEADER.search(text, 0, first) else WORKFLOW
