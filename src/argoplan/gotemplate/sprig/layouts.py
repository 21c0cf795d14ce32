"""Go's date layouts, which spell out the reference time: Mon Jan 2 15:04:05 MST 2006."""

import re
from collections.abc import Callable

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.sprig.civil import LOCAL_ZONE, MONTHS, UTC_ZONE, WEEKDAYS, Civil, Zone, midnight, to_civil
from argoplan.gotemplate.sprig.durations import DAY, HOUR, MINUTE, SECOND

_ELEMENT = re.compile(
    r"(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|0[1-6]|002|15|2006|_2(?!006)|__2|[1-5]|PM|pm"
    r"|[-Z]07(?:0000|:00:00|00|:00)?|[.,](?:0++|9++)(?![0-9]))"
)

_WRITERS: dict[str, Callable[[Civil], str]] = {
    "2006": lambda time: f"{time.year:0{5 if time.year < 0 else 4}}",
    "06": lambda time: f"{max(time.year, 0) % 100:02}",
    "January": lambda time: MONTHS[time.month - 1],
    "Jan": lambda time: MONTHS[time.month - 1][:3],
    "1": lambda time: f"{time.month}",
    "01": lambda time: f"{time.month:02}",
    "Monday": lambda time: WEEKDAYS[time.weekday],
    "Mon": lambda time: WEEKDAYS[time.weekday][:3],
    "2": lambda time: f"{time.day}",
    "_2": lambda time: f"{time.day:2}",
    "02": lambda time: f"{time.day:02}",
    "__2": lambda time: f"{time.year_day:3}",
    "002": lambda time: f"{time.year_day:03}",
    "15": lambda time: f"{time.hour:02}",
    "3": lambda time: f"{time.hour % 12 or 12}",
    "03": lambda time: f"{time.hour % 12 or 12:02}",
    "4": lambda time: f"{time.minute}",
    "04": lambda time: f"{time.minute:02}",
    "5": lambda time: f"{time.second}",
    "05": lambda time: f"{time.second:02}",
    "PM": lambda time: "PM" if time.hour >= 12 else "AM",
    "pm": lambda time: "pm" if time.hour >= 12 else "am",
    "MST": lambda time: time.zone_name or _write_offset("-0700", time.offset),
}

_LOOSE, _PADDED = "[0-9]{1,2}", "[0-9]{2}"
# The field that each element gives, and the text that it takes.
_READERS = {
    "2006": ("year", "[0-9]{4}"),
    "06": ("short year", "[0-9+-][0-9]"),
    "January": ("month name", f"(?ai){'|'.join(MONTHS)}"),
    "Jan": ("month name", f"(?ai){'|'.join(name[:3] for name in MONTHS)}"),
    "1": ("month", _LOOSE),
    "01": ("month", _PADDED),
    "Monday": ("weekday", f"(?ai){'|'.join(WEEKDAYS)}"),
    "Mon": ("weekday", f"(?ai){'|'.join(name[:3] for name in WEEKDAYS)}"),
    "2": ("day", _LOOSE),
    "_2": ("day", " ?" + _LOOSE),
    "02": ("day", _PADDED),
    "__2": ("year day", " {0,2}[0-9]{1,3}"),
    "002": ("year day", "[0-9]{3}"),
    "15": ("hour", _LOOSE),
    "3": ("short hour", _LOOSE),
    "03": ("short hour", _PADDED),
    "4": ("minute", _LOOSE),
    "04": ("minute", _PADDED),
    "5": ("second", _LOOSE),
    "05": ("second", _PADDED),
    "PM": ("half", "[AP]M"),
    "pm": ("half", "[ap]m"),
    "MST": (
        "zone",
        r"UTC|ChST|MeST|GMT(?:[+-]0*(?:2[0-3]|1?[0-9])(?![0-9]))?|(?=...)[+-]0*(?:2[0-3]|1?[0-9])(?![0-9])"
        r"|(?:[A-Z]{3,4}T|WITA|[A-Z]{3})(?![A-Z])",
    ),
}
_RANGES = {
    "month": range(1, 13),
    "hour": range(24),
    "short hour": range(13),
    "minute": range(60),
    "second": range(60),
}
_FRACTION = "[.,][0-9]+"


def format_time(layout: str, time: Civil) -> str:
    spend(8 + len(layout) // 2)
    return _ELEMENT.sub(lambda match: _write(match[0], time), layout)


def _write(element: str, time: Civil) -> str:
    if element in _WRITERS:
        return _WRITERS[element](time)
    if element[0] in "-Z":
        return _write_offset(element, time.offset)
    fraction = f"{element[0]}{time.nanosecond:09}"[: len(element)]
    return fraction.rstrip("0").rstrip(".,") if element[1] == "9" else fraction


def _write_offset(element: str, offset: int) -> str:
    if element[0] == "Z" and offset == 0:
        return "Z"
    parts = [abs(offset) // 3600, abs(offset) // 60 % 60, abs(offset) % 60][: len(element.replace(":", "")) // 2]
    return ("-" if offset <= -60 else "+") + (":" if ":" in element else "").join(f"{part:02}" for part in parts)


def parse_time(layout: str, text: str) -> tuple[int, Zone] | None:
    """Nanoseconds since 1970 and the zone, which is the local one unless the text names another."""
    spend(16 + 4 * len(layout))
    fields = _read_fields(layout, text)
    day = None if fields is None else _read_day(fields)
    if fields is None or day is None:
        return None
    hour = int(fields.get("hour", 0))
    half = fields.get("half", "").lower()
    if half:
        hour = hour % 12 + 12 if half == "pm" else 0 if hour == 12 else hour
    clock = hour * HOUR + int(fields.get("minute", 0)) * MINUTE + int(fields.get("second", 0)) * SECOND
    wall = day + clock + int(fields.get("fraction", "")[1:10].ljust(9, "0"))
    return _place(wall, fields.get("offset", ""), fields.get("zone", ""))


def _read_fields(layout: str, text: str) -> dict[str, str] | None:
    fields: dict[str, str] = {}
    pieces = _ELEMENT.split(layout)
    at = 0
    for index, piece in enumerate(pieces):
        name, pattern = _reader(piece) if index % 2 else ("", _literal(piece))
        match = re.compile(pattern).match(text, at)
        if not match or (name in _RANGES and int(match[0]) not in _RANGES[name]):
            return None
        at = match.end()
        if match[0]:
            fields.update([_normalized(name, match[0])])
        # Seconds may have a fraction that the layout does not mention.
        following = "".join(pieces[index + 2 : index + 3])
        if name == "second" and following[:1] not in (".", ",") and (extra := re.compile(_FRACTION).match(text, at)):
            fields["fraction"], at = extra[0], extra.end()
    return fields if at == len(text) else None


def _literal(piece: str) -> str:
    return r"(?: ++|\Z)".join(map(re.escape, re.split(" +", piece)))


def _reader(element: str) -> tuple[str, str]:
    if element in _READERS:
        return _READERS[element]
    if element[0] in "-Z":
        digits = element[1:].replace("00", "(?:[0-5][0-9]|60)").replace("07", "(?:[01][0-9]|2[0-4])")
        return "offset", "Z|" * (element[0] == "Z") + "[+-]" + digits
    return "fraction", f"(?:{_FRACTION})?" if element[1] == "9" else f"[.,][0-9]{{{len(element) - 1}}}"


def _normalized(name: str, text: str) -> tuple[str, str]:
    if name == "short year":
        return "year", str(int(text) + (1900 if int(text) >= 69 else 2000))
    if name == "month name":
        return "month", str([month[:3] for month in MONTHS].index(text[:3].title()) + 1)
    return name.removeprefix("short "), text


def _read_day(fields: dict[str, str]) -> int | None:
    """Midnight of the date, if it exists and the fields agree."""
    year = int(fields.get("year", 0))
    if "year day" in fields:
        day = midnight(year, 1, 1) + (int(fields["year day"]) - 1) * DAY
    else:
        day = midnight(year, int(fields.get("month", 1)), int(fields.get("day", 1)))
    date = to_civil(day, UTC_ZONE)
    found = (date.year, date.month, date.day)
    return day if found == (year, int(fields.get("month", date.month)), int(fields.get("day", date.day))) else None


def _place(wall: int, offset_text: str, name: str) -> tuple[int, Zone]:
    if offset_text == "Z" or name == "UTC":
        return wall, UTC_ZONE
    if offset_text:
        digits = offset_text[1:].replace(":", "").ljust(6, "0")
        offset = (int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])) * int(offset_text[0] + "1")
        return wall - offset * SECOND, Zone(name, offset) if offset or name else LOCAL_ZONE
    # Go knows no zone by its abbreviation but the local one, and does not move the time even for `GMT+3`.
    hours = int(name[3] + name[4:][-2:]) if name.startswith(("GMT+", "GMT-")) else 0
    return wall, Zone(name, hours * 3600) if name else LOCAL_ZONE
