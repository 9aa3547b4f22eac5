"""A commit's message, in the form that the repository wants."""

import re
import textwrap
from dataclasses import dataclass, replace

from ....state.project import Project
from ....state.text import one_line
from ..git import git

DEFAULT_PREFIX = "debug: "
CONVENTIONAL_PREFIX = "fix: "
_CONVENTIONAL = re.compile(r"(?:feat|fix|chore|docs|refactor|test|build|ci|perf|style|revert)(?:\([^()\n]+\))?!?: ")
_NAMES_THE_RULES = re.compile(
    rb"(?i)commitlint|commitizen|conventional[ -]?(?:pre-)?commit|\bfeat\|fix\b|\bfix\|feat\b"
)
_MAY_NAME_THEM = ("package.json", "pyproject.toml", ".pre-commit-config.yaml", "lefthook.yml", ".husky/commit-msg")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md")
_WIDTH = 72
_LONGEST_LINE = 100  # What commitlint usually allows.


@dataclass(frozen=True)
class CommitMessage:
    prefix: str
    subject: str
    paragraphs: tuple[str, ...] = ()
    commands: tuple[tuple[str, str], ...] = ()  # Each with the words that introduce it.
    closing: str = ""

    def __str__(self) -> str:
        prose = (
            textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False) for text in self.paragraphs
        )
        commands = (f"{words}:\n\n{textwrap.indent(command, '    ')}" for words, command in self.commands)
        return "\n\n".join(filter(None, [self.heading, *prose, *commands, self.closing])) + "\n"

    @property
    def heading(self) -> str:
        """A subject that a model began with a type of its own does not get a second."""
        prefix, subject = self.prefix.strip(), self.subject
        if (own := _CONVENTIONAL.match(subject)) and prefix.endswith(":"):
            return subject if own[0].startswith(prefix.removesuffix(":")) else f"{prefix} {subject[own.end() :]}"
        return f"{prefix} {subject}".strip()

    def strictly(self, prefix: str) -> "CommitMessage":
        """Within commitlint's usual rules: a short subject with no capital and no full stop, and no long line."""
        subject = _CONVENTIONAL.sub("", self.subject, count=1).rstrip(".")
        short = textwrap.shorten(subject, max(_WIDTH - len(prefix), 20), placeholder="") or one_line(subject, 50)
        is_name = any(letter.isupper() for letter in short.partition(" ")[0][1:])
        return replace(
            self,
            prefix=prefix,
            subject=f"mend {short}" if is_name and short[0].isupper() else short[:1].lower() + short[1:],
            paragraphs=self.paragraphs if short == subject else (self.subject, *self.paragraphs),
            commands=tuple(each for each in self.commands if max(map(len, each[1].split("\n"))) <= _LONGEST_LINE - 4),
        )


def detect_commit_prefix(project: Project) -> str | None:
    """`fix: ` where a hook, the project's own words or most recent commits ask for Conventional Commits."""
    if not project.git_dir:
        return None
    tree = project.work_tree
    hook = git(tree, "rev-parse", "--git-path", "hooks/commit-msg", check=False).decode(errors="replace").strip()
    files = [folder / name for folder in {tree, project.root} for name in (*_MAY_NAME_THEM, *_INSTRUCTIONS)]
    stated = any(file.is_file() and _NAMES_THE_RULES.search(file.read_bytes()) for file in (*files, tree / hook))
    log = git(tree, "log", "-30", "--no-merges", "--no-show-signature", "--format=%s", check=False)
    subjects = [each for each in log.decode(errors="replace").splitlines() if not each.startswith(DEFAULT_PREFIX)]
    usual = 2 * sum(bool(_CONVENTIONAL.match(subject)) for subject in subjects) > len(subjects)
    configured = any(tree.glob("commitlint.config.*")) or any(tree.glob(".commitlintrc*"))
    return CONVENTIONAL_PREFIX if stated or usual or configured else None
