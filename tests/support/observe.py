"""Looking at files and processes from outside."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path


def tree_state(root):
    """Every folder, link and file under `root` with its mode and bytes, without `.git` and `.debug`."""
    state = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in (".git", ".debug")]
        for path in (Path(folder, name) for name in folders + files):
            content = path.readlink() if path.is_symlink() else None if path.is_dir() else path.read_bytes()
            state[path.relative_to(root).as_posix()] = (path.lstat().st_mode, content)
    return state


def git_state(repo):
    index = repo.root / repo.git("rev-parse", "--git-path", "index").strip()
    queries = (["for-each-ref"], ["stash", "list"], ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])
    return index.read_bytes(), [repo.git(*query) for query in queries]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def is_running(marker):
    """Whether any process has `marker` in its command line."""
    return marker in subprocess.run(["ps", "-A", "-ww", "-o", "args"], capture_output=True, text=True).stdout


def start_python(code, cwd):
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(code)], cwd=cwd)
