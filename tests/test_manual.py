"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shlex
from pathlib import Path
from unittest.mock import patch

import pytest

from gsd_debug.orchestrator.cli.main import execute
from support.server import Server, call
from support.sessions import GIVE_UP

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
PROJECT = {
    ".gitignore": "__pycache__/\n",
    "cart.py": "def total(prices):\n    return sum(prices[1:])\n",
    "tests/test_cart.py": "import cart\n\n\ndef test_total():\n    assert cart.total([2, 3]) == 5\n",
    "conftest.py": "",
    **dict.fromkeys(("repro.py", "report.py"), "raise SystemExit(1)\n"),
    **dict.fromkeys(("reply.txt", "job.log", "ci.log"), "AssertionError: 3 != 5\n"),
}


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    lines = [line for block in blocks for line in block.splitlines() if line.startswith("gsd ")]
    # A line of a larger script is run, with that script, by the tests of its own command.
    return [shlex.split(line, comments=True)[1:] for line in lines if "||" not in line]


def inquisitive(request):
    """Keeps every session waiting at a question, so that any example may answer it."""
    return call("checkpoint", kind="need-input", message="Since when?") if request.role == "debugger" else GIVE_UP


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if commands_in(page)])
def test_the_commands_of_a_page_run(name, repo, monkeypatch, capsys):
    repo.commit(PROJECT)
    repo.git("tag", "v1.4.0")
    monkeypatch.chdir(repo.root)
    with Server(inquisitive) as server, patch.dict(os.environ, server.env, GSD_EVIDENCE_SECONDS="0"):
        assert execute(["debug", "Slug"]) == 3
        for words in commands_in(PAGES[name]):
            status = execute([word.replace("SLUG", "slug") for word in words])
            assert status in (0, 1, 3), (words, capsys.readouterr().err)


@pytest.mark.parametrize("name", PAGES)
def test_the_links_of_a_page_lead_somewhere(name):
    text = re.sub(r"```.*?```", "", PAGES[name].read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text(encoding="utf-8")
    assert [name for name in PAGES if name != "README.md" and f"(docs/{name})" not in readme] == []
