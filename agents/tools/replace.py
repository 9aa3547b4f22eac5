"""Replaces text in a file so that nothing else about it changes: encoding, BOM, line ends and final newline."""

import re
from difflib import SequenceMatcher, get_close_matches

from ...lab.suites.test_files import is_test_file
from ...state.redaction import Redactor
from ...state.text import Decoded, with_lf
from .paths import lines_of
from .tool import Refusal

_LINE_END = r"\r\n|\r|\n"
_MAIN_GUARD = re.compile(r"(?<=\n)\n{0,3}if __name__ == .__main__.:.*\n(?:[ \t#].*\n|\n)*\Z")
_LONGEST_COMPARED = 2_000  # Lines. Comparing more would take quadratic time.


def replace_once(path: str, file: Decoded, old: str, new: str, redactor: Redactor) -> bytes:
    if not old and file.text:
        raise Refusal("empty_old", path=path)
    text = with_lf(file.text)
    old, new = (with_lf(_restored(path, file, each, redactor)) for each in (old, new))
    if old.endswith("\n") and old not in text:
        text += "\n"  # A model often quotes the last line with a line end that the file lacks.
    start = text.find(old)
    if start < 0:
        raise Refusal("no_match", path=path, near=_similar_lines(redactor.redact(text), redactor.redact(old)))
    if text.find(old, start + 1) >= 0:
        raise Refusal("many_matches", path=path, count=max(text.count(old), 2))
    return _encoded(path, file, text.replace(old, new, 1))


def replace_all(path: str, file: Decoded, content: str, redactor: Redactor) -> bytes:
    return _encoded(path, file, with_lf(_restored(path, file, content, redactor)))


def append(path: str, file: Decoded, content: str, redactor: Redactor) -> bytes:
    """It starts on a line of its own. A test goes before the main guard, after which it would not run."""
    start = with_lf(file.text).removesuffix("\n") + "\n" if file.text else ""
    content = with_lf(_restored(path, file, content, redactor))
    if is_test_file(path) and (guard := _MAIN_GUARD.search(start)):
        start, content = start[: guard.start()], content.removesuffix("\n") + "\n" + guard[0]
    return _encoded(path, file, start + content)


def _restored(path: str, file: Decoded, text: str, redactor: Redactor) -> str:
    try:
        return redactor.restore(text, file.text)
    except ValueError as error:
        raise Refusal("foreign_secret", path=path, reason=error) from error


def _encoded(path: str, file: Decoded, text: str) -> bytes:
    if file.text and text:
        ended = file.text.endswith(("\n", "\r"))
        text = _with_line_ends_of(file.text, text.removesuffix("\n") + ("\n" if ended else ""))
    if text == file.text and text:
        raise Refusal("no_change", path=path)
    try:
        return file.encode(text)
    except UnicodeEncodeError as error:
        raise Refusal("unencodable", path=path, encoding=file.encoding) from error


def _with_line_ends_of(original: str, text: str) -> str:
    """`text`, where each line that is in `original` keeps its end, and a new line takes its neighbour's."""
    ends: list[str] = re.findall(_LINE_END, original)
    if len(set(ends)) <= 1:
        return text.replace("\n", ends[0]) if ends else text
    *lines, rest = text.split("\n")
    sources = _sources(lines_of(original), lines)
    return "".join(line + ends[min(source, len(ends) - 1)] for line, source in zip(lines, sources, strict=True)) + rest


def _sources(old: list[str], new: list[str]) -> list[int]:
    """For each new line, the old line that it is or stands in for."""
    shortest = min(len(old), len(new))
    head = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    tail = next((index for index in range(shortest - head) if old[-1 - index] != new[-1 - index]), shortest - head)
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = SequenceMatcher(None, old_middle, new_middle, autojunk=len(old_middle) > _LONGEST_COMPARED)
    middle = [
        head + min(old_start + offset, max(old_end - 1, old_start))
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        for offset in range(new_end - new_start)
    ]
    return [*range(head), *middle, *range(len(old) - tail, len(old))]


def _similar_lines(text: str, old: str) -> str:
    lines, wanted = lines_of(text), lines_of(old)
    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()), default=0)
    candidates = [line.strip()[:200] for line in lines[:20_000]]
    if not (close := get_close_matches("".join(wanted[anchor : anchor + 1]).strip()[:200], candidates, 1)):
        return ""
    start = max(candidates.index(close[0]) - anchor, 0)
    return "\n".join(line[:300] for line in lines[start : start + min(len(wanted) + 1, 30)])
