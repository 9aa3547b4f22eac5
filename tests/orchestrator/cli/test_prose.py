import io
import sys

import click
import pytest

from gsd_debug.orchestrator.cli.prose import read_description, read_prose
from gsd_debug.state.errors import UsageError
from gsd_debug.state.text import TEXT_LIMIT

TRACE = "  File “café.py”\n\nKeyError: 1"


@pytest.fixture(autouse=True)
def in_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with click.Context(click.Command("debug")):
        yield


@pytest.fixture(params=["@my log.txt", "-"])
def read(request, tmp_path, monkeypatch):
    def read(data):
        (tmp_path / "my log.txt").write_bytes(data)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return read_prose(request.param, "--errors")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_any_usual_encoding(read, encoding):
    assert read(f"\n{TRACE}\n\n".replace("\n", "\r\n").encode(encoding)) == TRACE


def test_the_limit_is_named(read):
    with pytest.raises(UsageError, match="too large: the limit is 10 MB"):
        read(b"x" * TEXT_LIMIT)


def test_a_picture_is_refused(read):
    with pytest.raises(UsageError, match=r"is not (a )?text"):
        read(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1")


def test_standard_input_is_read_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text")))
    read_prose("-", "--errors")
    with pytest.raises(UsageError, match="--actual cannot read standard input: --errors has read it"):
        read_prose("-", "--actual")


@pytest.mark.parametrize("prose", ["@media rules are ignored", "@" + "long " * 2000, "@"])
def test_prose_that_starts_with_an_at_sign(prose):
    with pytest.raises(UsageError, match=r"--actual starts with @.*write @@"):
        read_prose(prose, "--actual")
    assert read_prose("@" + prose, "--actual") == prose.rstrip()


def test_bytes_that_the_locale_did_not_understand():
    assert read_prose("café".encode().decode("ascii", "surrogateescape"), "--actual") == "café"


def test_descriptions():
    assert read_description(("@cache", "returns stale rows ")) == "@cache returns stale rows"
    with pytest.raises(UsageError, match="The description is empty"):
        read_description((" ", "\n"))
