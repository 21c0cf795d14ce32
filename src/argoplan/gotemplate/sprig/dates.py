"""Sprig's date functions, and Go's time.Time with the methods that a template can call on it."""

import time
from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError, Unencodable, excerpt
from argoplan.gotemplate.sprig import civil
from argoplan.gotemplate.sprig.casts import clamp, plain_int
from argoplan.gotemplate.sprig.durations import (
    DAY,
    HOUR,
    MICROSECOND,
    MILLISECOND,
    MINUTE,
    SECOND,
    Duration,
    parse_duration,
)
from argoplan.gotemplate.sprig.layouts import format_time, parse_time
from argoplan.gotemplate.values import Int64, Typed, type_of, wrap_int

_YEAR_ONE = civil.midnight(1, 1, 1)

_ROUGH_UNITS = {"y": 365 * DAY, "mo": 30 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_HTML_LAYOUT = "2006-01-02"
_ZONE_STEPS = 50


class Month(int, Typed):
    go_type = "time.Month"
    kind = "int"

    def string(self) -> str:
        return civil.MONTHS[self - 1] if 1 <= self <= 12 else f"%!Month({int(self)})"


class Weekday(int, Typed):
    go_type = "time.Weekday"
    kind = "int"

    def string(self) -> str:
        return civil.WEEKDAYS[self]


class Location(Typed):
    go_type = "*time.Location"
    kind = "ptr"

    def __init__(self, zone: civil.Zone) -> None:
        self.zone = zone

    def string(self) -> str:
        return self.zone.name


class Time(Typed):
    go_type = "time.Time"
    kind = "struct"

    def __init__(self, nanoseconds: int = _YEAR_ONE, zone: civil.Zone = civil.UTC_ZONE) -> None:
        self.nanoseconds = nanoseconds
        self.zone = zone

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Time) and (self.nanoseconds, self.zone) == (other.nanoseconds, other.zone)

    def __hash__(self) -> int:
        return hash(self.nanoseconds)

    @property
    def parts(self) -> civil.Civil:
        return civil.to_civil(self.nanoseconds, self.zone)

    def string(self) -> str:
        return self.format("2006-01-02 15:04:05.999999999 -0700 MST")

    def as_json(self) -> str:
        if not 0 <= self.parts.year <= 9999:
            raise Unencodable("Time.MarshalJSON: year outside of range [0,9999]")
        return self.format("2006-01-02T15:04:05.999999999Z07:00")

    def format(self, layout: str) -> str:
        return format_time(layout, self.parts)

    def unix(self, unit: int) -> Int64:
        return Int64(wrap_int(self.nanoseconds // unit))

    def moved_to(self, location: Location) -> "Time":
        return Time(self.nanoseconds, location.zone)

    def add(self, duration: Duration) -> "Time":
        return Time(self.nanoseconds + duration, self.zone)

    def add_date(self, years: int, months: int, days: int) -> "Time":
        parts = self.parts
        clock = (self.nanoseconds + parts.offset * SECOND) % DAY
        wall = civil.midnight(parts.year + years, parts.month + months, parts.day + days) + clock
        guess = wall - civil.offset_at(wall, self.zone)[0] * SECOND
        return Time(wall - civil.offset_at(guess, self.zone)[0] * SECOND, self.zone)

    def since(self, other: "Time") -> Duration:
        return Duration(clamp(self.nanoseconds - other.nanoseconds))

    def truncated(self, unit: Duration) -> "Time":
        return self.add(Duration(-((self.nanoseconds - _YEAR_ONE) % unit))) if unit > 0 else self

    def rounded(self, unit: Duration) -> "Time":
        return self.add(Duration(unit // 2)).truncated(unit) if unit > 0 else self


def _comparison(less: Any, equal: Any, greater: Any) -> Any:
    def compare(this: Time, other: Time) -> Any:
        difference = this.since(other)
        return less if difference < 0 else greater if difference > 0 else equal

    return compare


Month.methods = Weekday.methods = Location.methods = {"String": lambda self: self.string()}
Time.methods = {
    "Year": lambda self: wrap_int(self.parts.year),
    "Month": lambda self: Month(self.parts.month),
    "Day": lambda self: self.parts.day,
    "Hour": lambda self: self.parts.hour,
    "Minute": lambda self: self.parts.minute,
    "Second": lambda self: self.parts.second,
    "Nanosecond": lambda self: self.parts.nanosecond,
    "Weekday": lambda self: Weekday(self.parts.weekday),
    "YearDay": lambda self: self.parts.year_day,
    "Unix": lambda self: self.unix(SECOND),
    "UnixMilli": lambda self: self.unix(MILLISECOND),
    "UnixMicro": lambda self: self.unix(MICROSECOND),
    "UnixNano": lambda self: self.unix(1),
    "UTC": lambda self: Time(self.nanoseconds),
    "Local": lambda self: Time(self.nanoseconds, civil.LOCAL_ZONE),
    "Location": lambda self: Location(self.zone),
    "IsZero": lambda self: self.nanoseconds == _YEAR_ONE,
    "String": Time.string,
    "Format": Time.format,
    "In": Time.moved_to,
    "Add": Time.add,
    "AddDate": Time.add_date,
    "Sub": Time.since,
    "Truncate": Time.truncated,
    "Round": Time.rounded,
    "Before": _comparison(True, False, False),
    "Equal": _comparison(False, True, False),
    "After": _comparison(False, False, True),
    "Compare": _comparison(-1, 0, 1),
}


def _now() -> Time:
    return Time(time.time_ns(), civil.LOCAL_ZONE)


def _as_time(value: Any) -> Time:
    """An integer counts seconds since 1970. Anything else, even a float64, stands for the present."""
    if isinstance(value, Time):
        return value
    return Time(value * SECOND) if type_of(value) in ("int", "int64") else _now()


def _date_in_zone(layout: str, value: Any, zone: str) -> str:
    spend(_ZONE_STEPS)
    return Time(_as_time(value).nanoseconds, civil.load_zone(zone[:256])).format(layout)


def _date(layout: str, value: Any) -> str:
    return _date_in_zone(layout, value, "Local")


def _html_date_in_zone(value: Any, zone: str) -> str:
    return _date_in_zone(_HTML_LAYOUT, value, zone)


def _date_modify(change: str, moment: Time) -> Time:
    return moment.add(parse_duration(change) or Duration())


def _must_date_modify(change: str, moment: Time) -> Time:
    duration = parse_duration(change)
    if duration is None:
        raise TemplateError(f'time: invalid duration "{excerpt(change)}"')
    return moment.add(duration)


def _to_date(layout: str, text: str) -> Time:
    parsed = parse_time(layout, text)
    return Time(*parsed) if parsed else Time()


def _must_to_date(layout: str, text: str) -> Time:
    parsed = parse_time(layout, text)
    if parsed is None:
        raise TemplateError(f'cannot parse time "{excerpt(text)}" as "{excerpt(layout)}"')
    return Time(*parsed)


def _unix_epoch(moment: Time) -> str:
    return str(int(moment.unix(SECOND)))


def _ago(value: Any) -> str:
    return _now().since(_as_time(value)).rounded(Duration(SECOND)).string()


def _duration(value: Any) -> str:
    """Of seconds in a string or an int64. Anything else, even an int, counts as 0."""
    seconds = clamp(plain_int(value) or 0) if isinstance(value, str) else value if isinstance(value, Int64) else 0
    return Duration(wrap_int(seconds * SECOND)).string()


def _duration_round(value: Any) -> str:
    size = 0
    if isinstance(value, str):
        size = abs(parse_duration(value) or 0)
    elif isinstance(value, Int64 | Time):
        size = abs(value if isinstance(value, Int64) else _now().since(value))
    return next((f"{size // unit}{name}" for name, unit in _ROUGH_UNITS.items() if size > unit), "0s")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "now": _now,
    "ago": _ago,
    "date": _date,
    **dict.fromkeys(["dateInZone", "date_in_zone"], _date_in_zone),
    "htmlDate": lambda value: _date(_HTML_LAYOUT, value),
    "htmlDateInZone": _html_date_in_zone,
    **dict.fromkeys(["dateModify", "date_modify"], _date_modify),
    **dict.fromkeys(["mustDateModify", "must_date_modify"], _must_date_modify),
    "toDate": _to_date,
    "mustToDate": _must_to_date,
    "unixEpoch": _unix_epoch,
    "duration": _duration,
    "durationRound": _duration_round,
}
