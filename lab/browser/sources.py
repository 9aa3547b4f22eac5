"""Which of the project's files a browser's script came from. It goes by their text, since a URL can be anything."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cached_property

from ...state.errors import UsageError
from ...state.project import Project
from ...state.text import read_text, with_lf
from ..workspace.git import project_files

_LARGEST = 2_000_000
_MOST_SEARCHED = 3_000
_LEAST_ALIKE = 0.7  # A template fills some lines in.
_HOLDS_MARKUP = re.compile(r"\.(html?|ejs|hbs|handlebars|jinja2?|j2|njk|liquid|erb|php|tmpl|astro|py|[cm]?[jt]s)$")
_LIBRARY = re.compile(r"(^|/)(node_modules|vendor)/|\.min\.js$|(^|/)jquery([-.][\w.-]+)?\.js$")


class PageSources:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._texts: dict[str, str] = {}

    def named(self, path: str) -> list[str]:
        """The files that a URL's or a map's path may mean, the likeliest first. A hash may follow the name."""
        parts = path.split("/")[::-1]
        files = [] if _LIBRARY.search(path) else self._by_stem.get(_stem(path), [])
        return sorted(files, key=lambda file: -len(os.path.commonprefix([file.split("/")[::-1], parts])))  # noqa: RUF071

    def original(self, path: str, content: str | None) -> str | None:
        """The file that a source map names, if it still is what was built."""
        files = [file for file in self.named(path) if posixpath.basename(file) == posixpath.basename(path)]
        if content is None:
            tail = "/" + path.replace("../", "").lstrip("/")
            return next((file for file in files if f"/{file}".endswith(tail) or tail.endswith(f"/{file}")), None)
        built = with_lf(content).removeprefix("\ufeff").rstrip()
        return next((file for file in files if self._text(file).rstrip() == built), None)

    def holder(self, script: str, path: str | None, *, in_markup: bool = True) -> tuple[str, int] | None:
        """The file that holds a script as it stands, and the lines before it. Without `path` any file may."""
        rows = {row: line.strip() for row, line in enumerate(with_lf(script).split("\n")) if line.strip()}
        telling = sorted(rows, key=lambda row: -len(rows[row]))[:5]
        files = self.named(path) if path else [file for file in self._files if _HOLDS_MARKUP.search(file)]
        alike = Counter[tuple[str, int]]()
        for file in files[:_MOST_SEARCHED]:
            text = self._text(file)
            if not any(rows[row] in text for row in telling) or (in_markup and not path and "<script" not in text):
                continue
            lines = dict(enumerate(text.split("\n")))
            found = {number - row for row in telling for number, line in lines.items() if rows[row] in line}
            for shift in [0] if path else sorted(found):
                alike[file, shift] = sum(line in lines.get(row + shift, "") for row, line in rows.items())
        best = [place for place, count in alike.items() if count == max(alike.values()) >= _LEAST_ALIKE * len(rows)]
        return best[0] if best and (path or len(best) == 1) else None

    def _text(self, file: str) -> str:
        if file not in self._texts:
            self._texts[file] = ""
            with suppress(UsageError):
                self._texts[file] = read_text(self._project.root / file, limit=_LARGEST)
        return self._texts[file]

    @cached_property
    def _files(self) -> list[str]:
        return [file for file in project_files(self._project) if not _LIBRARY.search(file)]

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        by_stem = defaultdict[str, list[str]](list)
        for file in self._files:
            by_stem[_stem(file)].append(file)
        return by_stem


def _stem(path: str) -> str:
    return re.split(r"[.-]", posixpath.basename(path))[0]
