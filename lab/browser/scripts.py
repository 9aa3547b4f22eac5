"""The scripts that a page has compiled, and which line of the project each place in them came from."""

import posixpath
import re
import ssl
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

from ..languages.javascript.source_map import BadSourceMap, SourceMap, path_of
from .devtools import PATIENCE, DevTools, Json
from .sources import PageSources

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LINE_END = re.compile(r"\r\n|[\n\r\u2028\u2029]")
_COMMENT_OR_TOKEN = re.compile(r"""//.*|(?<!\S)/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\w$]+|\S""")


class Token(NamedTuple):
    offset: int  # In the script, in UTF-16 units, as V8 counts.
    file: str | None  # None for code that is not the project's.
    line: int
    column: int


class Scripts:
    def __init__(self, devtools: DevTools, sources: PageSources, app: str, note: Callable[[str], None]) -> None:
        self.devtools, self.sources, self.note = devtools, sources, note
        self.by_id: dict[str, Script] = {}  # Only those that may hold the project's code.
        self.tokens: dict[tuple[str, str], list[Token]] = {}  # By address and hash, since each page compiles anew.
        self._hosts = {urlsplit(app).hostname, *_LOOPBACK}
        for event in ("Debugger.scriptParsed", "Debugger.scriptFailedToParse"):
            devtools.on(event, self._parsed)

    def token_at(self, location: Json) -> Token | None:
        script = self.by_id.get(location.get("scriptId", ""))
        return script.token_at(location) if script else None

    def is_the_apps(self, url: str) -> bool:
        return url.startswith(("file:", "webpack")) or (
            url.startswith("http") and urlsplit(url).hostname in self._hosts
        )

    def _parsed(self, parsed: Json) -> None:
        self.by_id.pop(parsed["scriptId"], None)  # After a navigation to another site, ids start again.
        # jQuery and others run a script that they have fetched through `eval`, which leaves it no address.
        is_evaluated = not parsed["url"] and "stackTrace" in parsed and parsed["endLine"] > 1
        if is_evaluated or (self.is_the_apps(parsed["url"]) and "node_modules" not in parsed["url"]):
            self.by_id[parsed["scriptId"]] = Script(self, parsed)


class Script:
    def __init__(self, page: Scripts, parsed: Json) -> None:
        self._page, self._parsed = page, parsed
        self.id: str = parsed["scriptId"]
        self.url: str = parsed["url"]

    @cached_property
    def text(self) -> str:
        """With two characters for each that takes two units, so that V8's offsets hold."""
        return re.sub("[\U00010000-\U0010ffff]", "__", self._source)

    @cached_property
    def tokens(self) -> list[Token]:
        """In order. None at all, unless some of it is the project's."""
        key, known = (self.url, self._parsed["hash"]), self._page.tokens
        if key not in known:
            try:
                found = self._mapped() if self._parsed.get("sourceMapURL") else []
            except (BadSourceMap, OSError, HTTPException) as error:
                self._page.note(f"The source map of {path_of(self.url)} cannot be read: {error}.")
                found = []
            known[key] = found if any(token.file for token in found) else self._unmapped()
        return known[key]

    def token_at(self, location: Json) -> Token | None:
        if not self.tokens:
            return None
        index = bisect_right(self.tokens, self.offset_of(location), key=lambda token: token.offset)
        return self.tokens[index - 1] if index and self.tokens[index - 1].file else None

    def offset_of(self, location: Json) -> int:
        """A location in an inline script counts from the start of the page. An offset does not."""
        row: int = min(max(location["lineNumber"] - self._parsed["startLine"], 0), len(self._rows) - 1)
        column: int = location.get("columnNumber", 0) - (0 if row else self._parsed["startColumn"])
        return self._rows[row] + column

    def location_of(self, offset: int) -> Json:
        row = bisect_right(self._rows, offset) - 1
        column = offset - self._rows[row] + (0 if row else self._parsed["startColumn"])
        return {"scriptId": self.id, "lineNumber": row + self._parsed["startLine"], "columnNumber": column}

    @cached_property
    def _source(self) -> str:
        return self._page.devtools.call("Debugger.getScriptSource", scriptId=self.id)["scriptSource"]

    @cached_property
    def _rows(self) -> list[int]:
        return [0, *(end.end() for end in _LINE_END.finditer(self.text))]

    def _mapped(self) -> list[Token]:
        whole = SourceMap.of_script(f"//# sourceMappingURL={self._parsed['sourceMapURL']}", self.url, self._fetch)
        return sorted(self._part(whole, whole, 0, 0), key=lambda token: token.offset) if whole else []

    def _part(self, whole: SourceMap, part: SourceMap, first_row: int, first_column: int) -> Iterator[Token]:
        for section in part.sections or ():
            yield from self._part(whole, section.map, first_row + section.offset.line, section.offset.column)
        if not any(self._page.sources.named(path_of(source or "")) for source in part.sources):
            yield from (Token(start + first_column, None, 0, 0) for start in self._rows[first_row : first_row + 1])
            return
        files: dict[int, str | None] = {-1: None}
        for row, segments in enumerate(part.rows[: len(self._rows) - first_row], first_row):
            for segment in segments:
                column, source, line, source_column = (*segment, -1, 0, 0)[:4]
                column += first_column if row == first_row else 0
                if source not in files:
                    origin = whole.origin(row + 1, column + 1)
                    content = part.contents[source] if part.contents and source < len(part.contents) else None
                    files[source] = self._original(origin.source, content) if origin else None
                yield Token(self._rows[row] + column, files[source], line + 1, source_column)

    def _original(self, path: str, content: str | None) -> str | None:
        sources = self._page.sources
        if not (file := sources.original(path, content)) and (other := sources.original(path, None)):
            self._page.note(f"{path_of(self.url)} was built from another version of {other}. Build it again.")
        return file

    def _fetch(self, reference: str) -> bytes:
        if not self._page.is_the_apps(url := urljoin(self.url, reference)) or url[:4] != self.url[:4]:
            raise BadSourceMap("it is on another host")
        trust = ssl.create_default_context()
        if urlsplit(url).hostname in _LOOPBACK:  # As the browser has it: a development server signs for itself.
            trust.check_hostname, trust.verify_mode = False, ssl.CERT_NONE
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=trust))
        opener.addheaders = [("User-Agent", "gsd-ready")]  # So that it is not measured as one of the page's requests.
        with opener.open(url, timeout=PATIENCE) as response:
            return response.read()

    def _unmapped(self) -> list[Token]:
        path = path_of(self.url)
        inline = self._parsed["startLine"] or self._parsed["startColumn"] or not posixpath.splitext(path)[1]
        if not (inline or self._page.sources.named(path)):
            return []
        if not (held := self._page.sources.holder(self._source, None if inline else path, in_markup=bool(self.url))):
            return []
        (file, shift), tokens = held, list[Token]()
        for found in _COMMENT_OR_TOKEN.finditer(self.text):
            if not found[0].startswith(("//", "/*")):
                row = bisect_right(self._rows, found.start()) - 1
                tokens.append(Token(found.start(), file, row + shift + 1, found.start() - self._rows[row]))
        return tokens
