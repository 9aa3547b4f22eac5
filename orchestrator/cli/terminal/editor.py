"""The text of an answer while it is typed, and how it is drawn."""

import re
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

from ....state.text import printable

PROMPT, MARGIN = "› ", "  "
_ROWS = 8  # A long paste shows only the rows by the cursor.
_NEARBY = 2000

# Keys as terminals send them.
_LEFT, _RIGHT = ("\x1b[D", "\x1bOD", "\x02"), ("\x1b[C", "\x1bOC", "\x06")
_WORD_LEFT, _WORD_RIGHT = ("\x1bb", "\x1b[1;5D", "\x1b[1;3D"), ("\x1bf", "\x1b[1;5C", "\x1b[1;3C")
_HOME, _END = ("\x01", "\x1b[H", "\x1bOH", "\x1b[1~"), ("\x05", "\x1b[F", "\x1bOF", "\x1b[4~")
_UP, _DOWN = ("\x1b[A", "\x1bOA", "\x10"), ("\x1b[B", "\x1bOB", "\x0e")
# A key that deletes takes out what another key would move across.
_DELETES = {
    "\x7f": _LEFT,
    "\x08": _LEFT,
    "\x1b[3~": _RIGHT,
    "\x04": _RIGHT,
    "\x17": _WORD_LEFT,
    "\x1b\x7f": _WORD_LEFT,
    "\x1bd": _WORD_RIGHT,
    "\x15": _HOME,
    "\x0b": _END,
}


@dataclass
class Editor:
    text: str = ""
    cursor: int = 0
    _drawn: str = ""  # The rows on the screen, when the cursor is at their end.
    _row: int = 0  # The row that the terminal's cursor is in.

    def insert(self, text: str) -> None:
        self.text = self.text[: self.cursor] + text + self.text[self.cursor :]
        self.cursor += len(text)

    def press(self, key: str) -> None:
        """Move or delete. Any other key does nothing."""
        if key in _DELETES:
            start, end = sorted((self.cursor, self._target(_DELETES[key][0])))
            self.text, self.cursor = self.text[:start] + self.text[end:], start
        else:
            self.cursor = self._target(key)

    def _target(self, key: str) -> int:
        before, after = self.text[: self.cursor], self.text[self.cursor :]
        start, end = before.rfind("\n") + 1, self.cursor + len(after.partition("\n")[0])
        last_word = re.match(r"\s*\S*", before[: -_NEARBY - 1 : -1])
        next_word = re.match(r"\s*\S*", after)
        targets = {
            _LEFT: self.cursor - 1,
            _RIGHT: self.cursor + 1,
            _WORD_LEFT: self.cursor - (last_word.end() if last_word else 0),
            _WORD_RIGHT: self.cursor + (next_word.end() if next_word else 0),
            _HOME: start,
            _END: end,
            _UP: start - 1,
            _DOWN: end + 1,
        }
        target = next((place for keys, place in targets.items() if key in keys), self.cursor)
        return min(max(target, 0), len(self.text))

    def redraw(self, width: int) -> str:
        """What to write to bring the screen up to date."""
        before = self.text[max(self.cursor - _NEARBY, 0) : self.cursor]
        above, rows = _rows(before, width), _rows(before + self.text[self.cursor : self.cursor + _NEARBY], width)
        top = max(len(above) - _ROWS, 0)
        lead = "… " if top or self.cursor > _NEARBY else PROMPT
        shown = rows[top : top + _ROWS]
        picture, row = lead + f"\r\n{MARGIN}".join(shown), len(above) - 1 - top
        at_end = self.cursor == len(self.text)
        if at_end and picture.startswith(self._drawn):
            update = picture[len(self._drawn) :]
        else:
            back = _up(len(shown) - 1 - row) + f"\r\x1b[{len(MARGIN) + cell_len(above[-1])}C"
            update = f"{_up(self._row)}\r\x1b[J{picture}{back}"
        self._drawn, self._row = picture if at_end else "\0", row
        return update


def _rows(text: str, width: int) -> list[str]:
    room = max(width - len(MARGIN) - 1, 2)
    return [row for part in printable(text).split("\n") for row in chop_cells(part.expandtabs(4), room) or [""]]


def _up(rows: int) -> str:
    return f"\x1b[{rows}A" if rows else ""
