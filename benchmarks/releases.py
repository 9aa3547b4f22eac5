"""Releases from PyPI and npm, and what their tests need, downloaded into a cache when first asked for."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

import click
from filelock import FileLock

Registry = Literal["pypi", "wheel", "npm"]  # "wheel" is PyPI too, for a project whose source release will not do.

CACHE = Path(os.environ.get("GSD_BUGS_CACHE", "/var/tmp/gsd-debug-bugs"))

# Separate environments, because build tools depend on some of the very projects that are under test.
PACKAGES = {
    "building": "setuptools==75.8.0 wheel flit_core==3.12.0 hatchling hatch-vcs poetry-core setuptools_scm==8.3.1",
    "testing": "pytest==8.3.5 setuptools==75.8.0 beautifulsoup4==4.12.3 freezegun jsonpointer mock pytz pyyaml "
    "simplejson six",
    "large": "pytest==8.3.5 blinker==1.9.0 cryptography==44.0.0 markupsafe==2.1.5 pyjwt==2.10.1 trio==0.27.0 "
    "typing_extensions==4.12.2 wcwidth==0.2.13",
}


def release(project: str, version: str, registry: Registry = "pypi") -> Path:
    """The unpacked release."""
    folder = CACHE / "releases" / f"{project}-{version}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            if not folder.exists():
                _download(project, version, registry, scratch).rename(folder)
    return folder


def _download(project: str, version: str, registry: Registry, scratch: str) -> Path:
    if registry == "npm":
        _npm("pack", "--pack-destination", scratch, f"{project}@{version}")
    else:
        form = ["--only-binary", ":all:"] if registry == "wheel" else ["--no-binary", ":all:", "--no-build-isolation"]
        _pip(interpreter("building"), "download", "--no-deps", *form, "--dest", scratch, f"{project}=={version}")
    archive, unpacked = next(Path(scratch).iterdir()), Path(scratch, "unpacked")
    if registry == "wheel":
        shutil.unpack_archive(archive, unpacked, "zip")
        return unpacked
    shutil.unpack_archive(archive, unpacked, filter="data")
    return next(unpacked.iterdir())


def interpreter(purpose: str, packages: str | None = None) -> Path:
    folder, packages = CACHE / purpose, PACKAGES[purpose] if packages is None else packages
    python, ready = folder / "bin" / "python", folder / "ready"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not ready.exists() or ready.read_text() != packages:
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            _pip(python, "install", *packages.split())
            ready.write_text(packages)
    return python


def node_modules(project: str, packages: str) -> Path:
    """One folder for all of a project's releases."""
    folder = CACHE / "npm" / project
    ready = folder / "ready"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not ready.exists() or ready.read_text() != packages:
            _npm("install", "--prefix", str(folder), "--no-package-lock", "--no-audit", "-E", *packages.split())
            ready.write_text(packages)
    return folder / "node_modules"


def _pip(python: Path, *arguments: str) -> None:
    _run(str(python), "-m", "pip", "--disable-pip-version-check", *arguments)


def _npm(*arguments: str) -> None:
    _run("npm", *arguments, "--ignore-scripts")


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        raise click.ClickException(f"{' '.join(command)} failed:\n{done.stderr.decode(errors='replace')}")
