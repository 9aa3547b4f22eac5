"""Files that the GSD workflow wrote."""

import csv
import difflib
from pathlib import Path

import pytest

from gsd_debug.state.session import Evidence, Hypothesis
from gsd_debug.state.store import SessionStore
from support.repo import SAMPLES
from support.session_samples import typical

OURS = Path(__file__).parent / "files"
PUBLIC = SAMPLES / "debug-files"
TABLE = (PUBLIC / "expected.tsv").read_text(encoding="utf-8") if PUBLIC.is_dir() else ""
EXPECTED = list(csv.DictReader(TABLE.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
FILES = [
    *(path for path in sorted(OURS.iterdir()) if path.stem != "by-hand"),
    *(PUBLIC / row["file"] for row in EXPECTED),
]


def store_with(repo, path, place=".planning/debug/bug.md"):
    repo.write({place: path.read_bytes()})
    return SessionStore(repo.project)


def changed_lines(before, after):
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-" and line[2:]]


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_public_files(repo, row):
    store = store_with(repo, PUBLIC / row["file"], row["path"])
    session = store.read(row["path"]).session
    assert session.status == row["status_normalised"]
    assert " ".join(session.hypothesis.split()[:6]) == row["hypothesis_first_6_words"]
    assert " ".join(session.next_action.split()[:6]) == row["next_action_first_6_words"]
    assert bool(session.root_cause) == (row["root_cause_stated"] == "yes")
    assert store_with(repo, PUBLIC / row["file"]).read("bug").session.status == row["status_ignoring_folder"]


def test_the_template(repo):
    session = store_with(repo, OURS / "template.md").read("bug").session
    assert session.description == 'invoice PDF: "total" is blank'
    assert (session.status, session.checkpoint.kind, session.checkpoint.subject) == ("fixed", "human-verify", "fix")
    assert session.symptoms.expected == "The total is printed:\n1. on the first page\n2. on the last"
    assert (session.symptoms.errors, session.symptoms.timeline) == ("KeyError: 'sum'", "After the rename")
    assert session.hypotheses == [Hypothesis(text="The font lacks digits", state="eliminated", reason="Dates print")]
    assert session.evidence == [Evidence(text="checked: invoice.html\nfound: It reads `sum`")]


def test_a_file_that_a_formatter_reflowed(repo):
    session = store_with(repo, OURS / "reflowed.md").read("bug").session
    assert (session.status, session.created.day) == ("root_cause_found", 17)
    assert session.description == "the clock shows the wrong hour for half of the year"
    assert (session.hypothesis, session.next_action) == ("A fixed offset is\nstored", "Look up the zone")
    assert session.symptoms.expected == "Local time"
    assert session.hypotheses == [Hypothesis(text="Drift", state="eliminated", reason="NTP is in step")]
    assert session.evidence == [Evidence(text="finding: clock.ts stores _offset once")]
    assert session.root_cause.summary.endswith("2. Nothing clears it")
    assert session.root_cause.solution == ""


def test_fences_repeats_and_other_languages(repo):
    stored = store_with(repo, OURS / "fenced.md").read("bug")
    session = stored.session
    assert (session.unknown_status, stored.active) == ("Blocked on vendor", True)
    assert (session.hypothesis, session.next_action) == (
        "The reply comes after the sender's deadline",
        "Time the handler",
    )
    assert (session.symptoms.expected, session.symptoms.actual) == ("每个事件只处理一次", "Двойное списание")
    assert [hypothesis.state for hypothesis in session.hypotheses] == ["confirmed"]
    assert session.root_cause.summary == "The handler is not idempotent"
    assert "updated: last week" in stored.warnings[0]


def test_free_form_notes(repo):
    with store_with(repo, OURS / "free-form.md").open("bug") as record:
        assert (record.session.status, record.session.root_cause) == ("investigating", None)
        assert record.session.next_action == "Try without the proxy."
        assert "Big files stop at 99%." in record.notes()
        with record.edit() as session:
            session.status, session.next_action = "root_cause_found", "Fix it"
        assert "**Status:** diagnosed (Kim has the details)\nOwner: platform\n" in record.text()
        assert "Try without the proxy." in record.text()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_run_only_adds_lines(repo, path):
    store, ours = store_with(repo, path), typical()
    with store.open("bug", closing=True) as record, record.edit() as session:
        session.evidence += ours.evidence
        session.hypotheses += ours.hypotheses
        for name in ("usage", "answers", "log", "suspects", "targets", "test_command", "handover"):
            setattr(session, name, getattr(ours, name))
    assert store.read("bug").session == record.session
    assert record.session.evidence[-2:] == ours.evidence
    before, after = path.read_text(encoding="utf-8"), repo.read(".planning/debug/bug.md")
    assert [line for line in changed_lines(before, after) if line[0] == "-" and "updated:" not in line] == []
    assert "\n- hypothesis: Rounding\n  evidence: Whole prices fail too\n  timestamp: " in after
    assert after.count("\n- timestamp:") == before.count("\n- timestamp:") + 2


@pytest.mark.parametrize(
    ("status", "word"),
    [
        ("investigating", "investigating"),
        ("hypothesis_formed", "investigating"),
        ("root_cause_found", "diagnosed"),
        ("fix_proposed", "fixing"),
        ("verified", "awaiting_human_verify"),
    ],
)
def test_its_status_words_are_kept(repo, status, word):
    store = store_with(repo, OURS / "template.md")
    with store.open("bug") as record, record.edit() as session:
        session.status, session.checkpoint = status, None
    text = repo.read(record.file)
    assert text.startswith(f"---\nstatus: {word}\n")
    assert (store.read("bug").session.status, store.read("bug").session.checkpoint) == (status, None)
    repo.write({record.file: text.replace(f"status: {word}", "status: complete").encode()})
    assert not store.read("bug").active  # The other tool has the last word.


def test_verifying_and_resolving_changes_two_lines(repo):
    with store_with(repo, OURS / "template.md").open("bug") as record:
        with record.edit() as session:
            session.status, session.checkpoint = "verified", None
        record.resolve()
    before, after = (OURS / "template.md").read_text().splitlines(), repo.read(record.file).splitlines()
    assert [new.split(":")[0] for old, new in zip(before, after, strict=True) if old != new] == ["status", "updated"]
    assert "- **Files changed:** invoice.html\n" in repo.read(".planning/debug/knowledge-base.md")


def test_a_kept_fix_joins_its_list_of_files_and_old_evidence_is_marked_in_place(repo):
    with store_with(repo, OURS / "template.md").open("bug") as record, record.edit() as session:
        session.iterations, session.evidence[0].stale = typical().iterations, True
    assert "files_changed:\n  - invoice.html\n  - cart.py\n" in repo.read(record.file)
    assert "  checked: invoice.html\n  found: It reads `sum`\n  stale: yes\n" in repo.read(record.file)


def test_a_file_without_a_status_gets_front_matter_when_it_is_closed(repo):
    repo.write({".planning/debug/bug.md": "Just some notes.\n"})
    with SessionStore(repo.project).open("bug") as record:
        record.resolve()
    assert repo.read(record.file).startswith("---\nstatus: resolved\nupdated: ")
    assert repo.read(record.file).endswith("---\n\nJust some notes.\n")
