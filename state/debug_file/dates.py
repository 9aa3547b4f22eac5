"""Dates as people and other tools write them."""

import re
from datetime import UTC, datetime, timedelta, timezone

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(
    r"(?<![\d+-])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?\s*(z|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?)?"
)


def read_date(text: str) -> datetime:
    """In local time. Raises ValueError, with the cause, for what is no date or could be two."""
    text = text.strip("\"'`*_ ").lower()[:80]
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        time = _TIME.search(text)
        moment = _day(text.replace(time[0], " ") if time else text)
        moment = _at(moment, time) if time else moment
    try:
        return moment.astimezone().replace(tzinfo=None) if moment.tzinfo else moment
    except (OverflowError, OSError) as error:
        raise ValueError("it is out of range") from error


def in_utc(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _day(text: str) -> datetime:
    numbers = re.findall(r"\d+", text)[:3]
    named = [_MONTHS.index(word[:3]) + 1 for word in re.findall(r"[a-z]{3,}", text) if word[:3] in _MONTHS]
    if any(len(number) > 4 for number in numbers) or len(numbers) < (2 if named else 3):
        raise ValueError("write it as YYYY-MM-DD HH:MM")
    if len(numbers[0]) == 4:
        year, month, day = int(numbers[0]), named[0] if named else int(numbers[1]), int(numbers[1 if named else 2])
    elif named:
        year, month, day = int(numbers[1]), named[0], int(numbers[0])
    else:
        day, month, year = map(int, numbers)
        if month > 12:
            day, month = month, day
        elif day <= 12 and day != month and not re.search(r"\d\.\d", text):  # Dots always put the day first.
            raise ValueError("the day or the month could come first, so write it as YYYY-MM-DD")
    return datetime(year + 2000 if year < 100 else year, month, day)


def _at(day: datetime, time: re.Match[str]) -> datetime:
    hour, minute, second, half, utc, sign, hours, minutes = time.groups()
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    noon = 12 if half == "p" else 0
    return day.replace(
        hour=int(hour) % 12 + noon if half else int(hour),
        minute=int(minute),
        second=int(second or 0),
        tzinfo=timezone(-offset if sign == "-" else offset) if utc or sign else None,
    )
