"""An input whose meaning is plain is taken, however a model sends it."""

import json
import os
from itertools import pairwise

import pytest

from gsd_debug.agents.roles import DEBUGGER
from gsd_debug.agents.tools import paths
from gsd_debug.agents.tools.inputs import plainly
from support.sessions import RIGHT

ROUTES = ["app/[id]/page.tsx", "app/i/page.tsx", "app/[[...rest]]/route.ts", "pages/[slug].js", "pages/s.js"]


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("app/[id]/*", [0]),
        ("./app/\\[id\\]/*.tsx", [0]),
        ("app/[[...rest]]/**", [2]),
        ("**/[slug].js", [3]),
        ("**/*.{tsx,ts}", [0, 1, 2]),
        ("app\\i\\page.tsx", [1]),
        ("pages/[r-t]*.js", [4]),
    ],
)
def test_globs(cart, fixer, glob, found):
    cart.write(dict.fromkeys(ROUTES, "needle"))
    expected = sorted(ROUTES[number] for number in found)
    assert fixer("list_files", glob=glob).split()[1:-1] == expected
    lines = fixer("search", pattern="needle", path=glob).split()
    assert sorted(path for path, line in pairwise(lines) if line == "1:needle") == expected


@pytest.mark.parametrize(
    "edits",
    [
        RIGHT,
        json.dumps([RIGHT]),
        json.dumps(RIGHT),
        [json.dumps(RIGHT)],
        [{"file_path": RIGHT["path"], "old_string": RIGHT["old"], "new_string": RIGHT["new"]}],
    ],
)
def test_edits(edits):
    assert plainly({"edits": edits, "command": None}, DEBUGGER.tools["try_patch"].input) == {"edits": [RIGHT]}


def test_one_value_for_a_list_and_other_names():
    given = {"cmd": "python a.py", "path": "a.py", "line": "3", "expressions": "prices[0]"}
    model = DEBUGGER.tools["inspect"].input
    taken = model.model_validate(plainly(given, model))
    assert (taken.command, taken.file, taken.line, taken.expressions) == ("python a.py", "a.py", 3, ["prices[0]"])


def test_a_path_gets_its_spelling_on_a_disk_that_ignores_case(cart, monkeypatch):
    cart.write({"conftest.py": ""})
    assert paths.inside(cart.project, "Conftest.py") == "Conftest.py"
    aliases = {"Conftest.py", "cONFTEST.PY"}  # They open the file, but the folder does not list them.
    for name in aliases:
        os.link(cart.root / "conftest.py", cart.root / name)
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: [name for name in listdir(folder) if name not in aliases])
    assert paths.inside(cart.project, "Conftest.py") == "conftest.py"
