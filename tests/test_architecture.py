"""The rules of docs/architecture.md."""

import ast
import subprocess
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("orchestrator", "agents", "prompts", "state")
FACES = ("orchestrator.cli", "orchestrator.mcp", "orchestrator.reports")
INJECTED = "agents.lab.injected"
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text(encoding="utf-8"))
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def imports(module):
    """Every name that a module imports, at its top or later. Ours come without the namespace."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), f"gsd_debug.{module}".rpartition(".")[0])
            yield from (f"{source}.{alias.name}".removeprefix("gsd_debug.") for alias in node.names)


def users_of(*packages):
    return {module for module in MODULES if any(within(name, *packages) for name in imports(module))}


@pytest.mark.parametrize(
    ("used", "allowed"),
    [
        (["orchestrator"], ["orchestrator"]),
        (["agents"], ["orchestrator", "agents"]),
        (["prompts"], ["orchestrator", "agents", "prompts"]),
        (FACES, FACES),
        (["anthropic", "tenacity"], ["agents.model"]),
        (["click", "rich"], FACES),
    ],
    ids=lambda names: names[0],
)
def test_imports_point_down(used, allowed):
    users = users_of(*used)
    assert users
    assert [module for module in users if not within(module, *allowed)] == []


def test_the_lab_needs_no_model():
    assert [module for module in users_of("agents.model", "prompts") if within(module, "agents.lab")] == []


def test_what_runs_in_the_users_interpreter_imports_nothing_of_ours():
    names = {name for module in MODULES if within(module, INJECTED) for name in imports(module)}
    assert [name for name in names if within(name, *PACKAGES, "pydantic") and not within(name, INJECTED)] == []


def test_only_the_faces_print_or_prompt():
    def speaks(node):
        if isinstance(node, ast.Call):
            return ast.unparse(node.func) in ("print", "input")
        return isinstance(node, ast.Attribute) and ast.unparse(node) in ("sys.stdin", "sys.stdout", "sys.stderr")

    speakers = {module for module, tree in MODULES.items() if any(map(speaks, ast.walk(tree)))}
    assert speakers
    assert [module for module in speakers if not within(module, *FACES, INJECTED)] == []


def test_the_top_level_holds_only_what_the_layout_names():
    listing = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True)
    if listing.returncode:
        pytest.skip("This is not a git checkout.")
    names = {line.split("/")[0] for line in listing.stdout.splitlines() if not line.startswith(".")}
    files = {"pyproject.toml", "README.md", "Makefile", "action.yml", "requirements.txt"}
    assert names == {*PACKAGES, "recordings", "tests", "docs", "benchmarks", *files}
