"""Which files a search covers."""

import re

import pytest


@pytest.mark.parametrize(
    ("path", "files"),
    [
        (None, ["web/[id]/page.js", "web/new.js", "web/deploy.log"]),
        ("web", ["web/[id]/page.js", "web/new.js", "web/deploy.log"]),
        ("web/[id]", ["web/[id]/page.js"]),
        ("web/node_modules", ["web/node_modules/left/pad.js"]),
    ],
)
def test_ignored_files_count_when_tracked_or_named(cart, fixer, path, files):
    cart.commit({"web/deploy.log": "needle", "web/[id]/page.js": "needle"})
    cart.write(
        {".gitignore": "*.log\nnode_modules\n", "web/node_modules/left/pad.js": "needle", "web/new.js": "needle"}
    )
    assert re.findall(r"(?m)^(.*)\n1:needle$", fixer("search", pattern="needle", path=path)) == files


@pytest.mark.parametrize(
    ("glob", "files"),
    [
        ("*.js", ["web/deep/b.js", "web/page_a.js"]),
        ("page_*.js", ["web/page_a.js"]),
        ("web/**/*.js", ["web/deep/b.js", "web/page_a.js"]),
        ("*.log", ["web/deploy.log"]),
    ],
)
def test_the_path_can_be_a_glob(cart, fixer, glob, files):
    names = ["web/page_a.js", "web/deep/b.js", "web/c.css", "web/deploy.log", "node_modules/d.log"]
    cart.write({".gitignore": "*.log\nnode_modules\n", **dict.fromkeys(names, "needle")})
    assert re.findall(r"(?m)^(.*)\n1:needle$", fixer("search", pattern="needle", path=glob)) == files


def test_a_hit_reads_as_its_file_does(cart, fixer):
    (cart.root / "old.txt").write_bytes(b"needle na\xefve\n")
    (cart.root / "stray.txt").write_bytes("needle café ".encode() + b"\xa9\n")
    assert re.findall(r"(?m)^1:needle (.*)$", fixer("search", pattern="needle")) == ["naïve", "café ©"]
