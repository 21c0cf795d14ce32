"""Sprig's dates and durations."""

import time
from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError, excerpt
from argoplan.gotemplate.sprig.casts import clamp, plain_int
from argoplan.gotemplate.sprig.civil import LOCAL_ZONE, load_zone
from argoplan.gotemplate.sprig.durations import DAY, HOUR, MINUTE, SECOND, Duration, parse_duration
from argoplan.gotemplate.sprig.layouts import parse_time
from argoplan.gotemplate.sprig.times import Time
from argoplan.gotemplate.values import Int64, type_of, wrap_int

_ROUGH_UNITS = {"y": 365 * DAY, "mo": 30 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_HTML_LAYOUT = "2006-01-02"
_ZONE_STEPS = 50


def _now() -> Time:
    return Time(time.time_ns(), LOCAL_ZONE)


def _as_time(value: Any) -> Time:
    """An integer counts seconds since 1970. Anything else, even a float64, stands for the present."""
    if isinstance(value, Time):
        return value
    return Time(value * SECOND) if type_of(value) in ("int", "int64") else _now()


def _date_in_zone(layout: str, value: Any, zone: str) -> str:
    spend(_ZONE_STEPS)
    return Time(_as_time(value).nanoseconds, load_zone(zone[:256])).format(layout)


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
