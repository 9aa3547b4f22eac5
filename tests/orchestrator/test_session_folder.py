"""A session in one project of a monorepo, with its cause in another."""

import pytest

from support.repo import Repo
from support.server import call
from support.sessions import CART, RIGHT, SLUG, debug, fix, report, resume

IN_LIBS = RIGHT | {"path": "../libs/cart.py"}


@pytest.mark.slow
def test_from_the_root_cause_to_the_commit(repo):
    repo.commit(
        {
            ".planning/STATE.md": "",
            "libs/cart.py": CART["cart.py"],
            "app/pyproject.toml": "",
            "app/test_cart.py": "        import sys; sys.path.append('../libs')" + CART["test_cart.py"],
            "web/pyproject.toml": "[tool.gsd]\ntest_command = 'false'\n",
        }
    )
    looks = [
        call("list_files", glob="../libs"),
        call("search", pattern="def total", path=".."),
        call("read_file", path="../../outside"),
        call("try_patch", edits=[{"path": f"../.planning/debug/{SLUG}.md", "old": "", "new": "x"}]),
    ]
    note = call("record_evidence", text="The slice drops a price", location="../libs/cart.py:2")
    found = debug(Repo(repo.root / "app"), [looks, [note, report(IN_LIBS, file="../libs/cart.py")]])
    listed, searched, *refused = found.requests[1].results
    assert "../libs/cart.py" in listed.text and "../libs/cart.py\n1:def total" in searched.text
    assert all(result.is_error for result in refused)
    assert (found.session.root_cause.file, found.session.root_cause.proof) == ("../libs/cart.py", "proven")
    assert found.outcome.file == f".planning/debug/{SLUG}.md" and not (repo.root / "app/.planning").exists()

    todo = repo.read(repo.gsd("add-todo", SLUG, cwd=repo.root / "app").stdout.split()[-1])
    assert "- libs/cart.py" in todo and "cd app && " in todo

    fixed = resume(Repo(repo.root / "web"), [fix(IN_LIBS)], "fix")
    assert fixed.session.status == "fixed" and "stale" not in fixed.notices
    assert repo.git("show", "--name-only", "--format=").split() == ["libs/cart.py"]
