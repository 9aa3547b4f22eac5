"""A seeded rig in which a person works in the project while a session runs, and notices whatever they lose."""

import os
import queue
import random
import re
import subprocess
import threading
import time
from collections import Counter
from dataclasses import dataclass
from unittest.mock import patch

from gsd_debug.agents.interface import events
from gsd_debug.orchestrator.configuration.settings import Settings
from gsd_debug.orchestrator.entry import Orchestrator
from gsd_debug.orchestrator.interface.user import Nobody

from .repo import Repo
from .server import Server, call
from .sessions import HARMFUL, NOTE, QUICK_CART, QUICK_COMMAND, RIGHT, UPHOLD, fix, report

PHASES = ("evidence", "investigation", "proof", "fix")
MOVES = {"save": 5, "create": 2, "stage": 1, "commit": 3, "stash": 2, "switch": 1}  # With their weights.
_PHASE_OF = {"debugger": "investigation", "sceptic": "proof", "fixer": "fix"}
_MARK = r"# mine [0-9]+$"  # Ends each line that the person writes.
_FIXED_LINE = re.compile(rb"    return (sum\(.*\)|5)\n")
_CARELESS = "echo x > notes.txt; git commit -am x; git branch -D other; git stash clear; git clean -fd; sleep 0.3"
_HOOK = "#!/bin/sh\ngit diff > .set-aside; git checkout -q -- .; sleep 0.1; git apply .set-aside; rm .set-aside\n"


@dataclass
class Belongings:
    files: dict  # Their bytes, but for the line that a fix may change.
    staged: str  # The person's lines in the index.
    refs: dict
    reflogs: dict


class Person(threading.Thread):
    """Makes a move a random moment after some of the session's events. Before each, checks what the last one left."""

    def __init__(self, repo, seed):
        super().__init__()
        self.repo, self.chance, self.timing = repo, random.Random(seed), random.Random(-1 - seed)
        self.phase, self.moves, self.losses = "evidence", Counter(), []
        self.cues, self.last_event = queue.Queue(), time.monotonic()
        self.names, self.written = ["cart.py", "notes.txt"], []
        self.had = self.belongings()

    def watch(self, event):
        earlier = self.phase
        if isinstance(event, events.AgentStarted):
            self.phase = _PHASE_OF[event.agent.split()[0]]
        elif isinstance(event, events.Working) and self.phase == "investigation":
            self.phase = "proof"
        gap, self.last_event = time.monotonic() - self.last_event, time.monotonic()
        # The commit follows the last change of status.
        if (
            self.phase != earlier
            or isinstance(event, events.StatusChanged | events.EvidenceRecorded)
            or self.timing.random() < 0.2
        ):
            self.cues.put(self.timing.uniform(0, min(max(gap, 0.1), 0.3)))

    def run(self):
        try:
            for delay in iter(self.cues.get, None):
                time.sleep(delay)
                self.check()
                [move] = self.chance.choices(list(MOVES), list(MOVES.values()))
                phase = self.phase
                if getattr(self, move)():
                    self.moves[phase, move] += 1
        except Exception as error:
            self.losses.append(repr(error))

    def save(self):
        path, line = self.repo.root / self.chance.choice(["cart.py", *self.names]), self.new_line()
        way = self.chance.choice(["append", "overwrite", "rename"])
        content = line if way == "append" or not path.exists() else path.read_bytes() + line
        path.parent.mkdir(exist_ok=True)
        target = path.with_suffix(".swap") if way == "rename" else path
        with target.open("ab" if way == "append" else "wb") as file:
            file.write(content)
        if way == "rename":
            target.replace(path)
        name = path.relative_to(self.repo.root).as_posix()
        self.had.files[name] = (self.had.files.get(name) or b"") + line
        return True

    def create(self):
        name = f"{self.chance.choice(['', 'drafts/'])}new_{len(self.written)}.{self.chance.choice(['py', 'txt'])}"
        self.names.append(name)
        self.had.files[name] = self.new_line()
        return self.repo.write({name: self.had.files[name]})

    def stage(self):
        return self.git("add", self.chance.choice(self.names))

    def commit(self):
        if self.chance.random() < 0.3:
            self.git("add", "-A")
        message = f"Mine {self.moves.total()}"
        return self.git("commit", "--no-verify", "--allow-empty", self.chance.choice(["-am", "-m"]), message)

    def stash(self):
        if not self.git("stash", *self.chance.choice([[], ["-u"]])):
            return False
        if self.chance.random() < 0.5:
            time.sleep(self.chance.uniform(0, 0.2))
            self.check()
            self.git("stash", "pop")
        return True

    def switch(self):
        places = [["main"], ["main"], ["other"], ["-c", f"new-{len(self.written)}"]]
        return self.git("switch", *self.chance.choice(places))

    def git(self, *arguments):
        """Git may refuse, as it would a person: for a lock, or for changes that are in the way."""
        done = subprocess.run(["git", *arguments], cwd=self.repo.root, capture_output=True)
        self.had = self.belongings()
        return done.returncode == 0

    def new_line(self):
        self.written.append(f"# mine {len(self.written)}")
        return f"{self.written[-1]}\n".encode()

    def belongings(self):
        root, git_dir = self.repo.root, self.repo.root / ".git"
        files = {name: (root / name).read_bytes() for name in self.names if (root / name).exists()}
        return Belongings(
            {name: _FIXED_LINE.sub(b"", content) for name, content in files.items()},
            self.grep("--cached"),
            dict(row.split() for row in self.repo.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines())
            | {"HEAD": (git_dir / "HEAD").read_text()},
            {path: path.read_bytes() for path in (git_dir / "logs").rglob("*") if path.is_file()},
        )

    def grep(self, *where):
        command = ["git", "grep", "-E", "-e", f"^{_MARK}", *where, "--", ":!.planning"]
        return subprocess.run(command, cwd=self.repo.root, capture_output=True, text=True).stdout

    def check(self):
        had, has = self.had, self.belongings()
        self.had = has
        self.losses += [
            f"{name} was {had.files.get(name)} and is {has.files.get(name)}"
            for name in self.names
            if had.files.get(name) != has.files.get(name)
        ]
        if had.staged != has.staged:
            self.losses.append(f"The index held {had.staged!r} and holds {has.staged!r}")
        self.losses += [
            f"The reflog {path.name} lost entries"
            for path, entries in had.reflogs.items()
            if not has.reflogs.get(path, b"").startswith(entries)
        ]
        self.losses += [
            f"{ref} moved from {had.refs.get(ref)} to {has.refs.get(ref)}"
            for ref in had.refs.keys() | has.refs
            if had.refs.get(ref) != has.refs.get(ref) and not self.gained_the_fix(ref, had.refs.get(ref))
        ]

    def gained_the_fix(self, ref, old):
        """The one move that a session may make: of the branch on which it began, by one commit."""
        last = self.repo.git("log", "-1", "--format=%P %s", ref) if ref == "refs/heads/main" else ""
        return last.startswith(f"{old} debug:")

    def check_at_the_end(self):
        self.check()
        stashes = self.repo.git("stash", "list", "--format=%H %P").split()
        everywhere = self.grep("--untracked") + self.had.staged + self.grep(*self.had.refs, *stashes)
        found = re.findall(_MARK, everywhere, re.M)
        commits = sum(count for (_, move), count in self.moves.items() if move == "commit")
        if len(self.repo.git("rev-list", "--branches", "--grep=^Mine").split()) != commits:
            self.losses.append("A commit is on no branch")
        self.losses += [f"{line!r} is nowhere" for line in self.written if line not in found]
        self.losses += [f"{path} is left" for path in (self.repo.root / ".git").glob("index.*")]
        for sha in self.repo.git("log", "--all", "--format=%H", "--grep=^debug:").split():
            changed = re.findall(r"^[-+] .*|^[-+]#.*", self.repo.git("show", "--format=", sha), re.M)
            if [line[0] for line in changed] != ["-", "+"] or changed[1] != "+    return sum(prices)":
                self.losses.append(f"The fix's commit holds {changed}")


def session_beside_a_person(folder, seed, **settings):
    """One whole session. Returns the person's moves by phase, and how the fix ended."""
    repo = Repo.create(folder)
    repo.commit({**QUICK_CART, "notes.txt": "Notes\n"})
    repo.git("branch", "other")
    if seed % 5 == 0:
        (repo.write({".git/hooks/pre-commit": _HOOK}).root / ".git/hooks/pre-commit").chmod(0o755)
    attempts = [fix(HARMFUL)] if seed % 3 == 0 else []

    def model(request):
        if request.role == "fixer":
            return attempts.pop() if attempts else fix(RIGHT)
        if request.role == "sceptic":
            return UPHOLD
        if request.turn == 1:
            return [NOTE, call("run_command", command=_CARELESS)]
        # The note is refused if git has taken the cited file away for a moment.
        return [NOTE, report(RIGHT)] if request.results[0].is_error else report(RIGHT)

    person = Person(repo, seed)
    settings = Settings(test_command=QUICK_COMMAND, on_root_cause="fix", yes=True, max_iterations=2, **settings)
    person.start()
    try:
        with Server(model) as server, patch.dict(os.environ, server.env):
            outcome = Orchestrator(repo.project, settings, Nobody(), person.watch).start("The total is wrong")
    finally:
        person.phase = "after"
        person.cues.put(None)
        person.join()
    person.check_at_the_end()
    assert not person.losses, "\n".join(person.losses)
    assert outcome.session.iterations and outcome.exit_status in (1, 3), outcome.message
    last = outcome.session.iterations[-1]
    why_not = " ".join(last.detail.partition("Left uncommitted: ")[2].split()[:4])
    return person.moves, "committed" if last.commit else f"{last.action}: {why_not or last.verdict}"
