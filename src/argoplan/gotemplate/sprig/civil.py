"""Calendar dates and time zones for any year, where `datetime` stops at 9999."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from argoplan.gotemplate.sprig.durations import DAY, SECOND

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CYCLE_YEARS = 400  # After which the calendar repeats, weekdays and all.
_CYCLE_DAYS = 146_097


class Zone(NamedTuple):
    """The offset of `rules` at a time, or else the fixed `offset`, in seconds east of UTC."""

    name: str
    offset: int = 0
    rules: tzinfo | None = None


UTC_ZONE = Zone("UTC")
# Argo CD's image sets no time zone, so its local time is UTC whatever ours is.
LOCAL_ZONE = Zone("Local", rules=timezone(timedelta(), "UTC"))


class Civil(NamedTuple):
    year: int
    month: int
    day: int
    hour: int
    minute: int
    second: int
    nanosecond: int
    weekday: int
    year_day: int
    offset: int
    zone_name: str


@lru_cache(maxsize=64)
def load_zone(name: str) -> Zone:
    """UTC if there is no such zone."""
    if name == "Local":
        return LOCAL_ZONE
    if not re.fullmatch(r"[A-Z][A-Za-z0-9_+-]*(?:/[A-Z][A-Za-z0-9_+-]*){0,2}", name):
        return UTC_ZONE
    try:
        return Zone(name, rules=ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return UTC_ZONE


def _in_range(seconds: int) -> tuple[datetime, int]:
    """The same place in the calendar's cycle between the years 370 and 8770, and the years by which it was moved."""
    cycles = seconds // (_CYCLE_DAYS * DAY // SECOND)
    cycles -= max(-4, min(cycles, 16))
    return _EPOCH + timedelta(seconds=seconds - cycles * _CYCLE_DAYS * DAY // SECOND), cycles * _CYCLE_YEARS


def offset_at(nanoseconds: int, zone: Zone) -> tuple[int, str]:
    if zone.rules is None:
        return zone.offset, zone.name
    local = _in_range(nanoseconds // SECOND)[0].astimezone(zone.rules)
    return int((local.utcoffset() or timedelta()).total_seconds()), local.tzname() or ""


def to_civil(nanoseconds: int, zone: Zone) -> Civil:
    offset, name = offset_at(nanoseconds, zone)
    moment, years = _in_range(nanoseconds // SECOND + offset)
    year, month, day, hour, minute, second, weekday, year_day, _ = moment.timetuple()
    fraction = nanoseconds % SECOND
    return Civil(year + years, month, day, hour, minute, second, fraction, (weekday + 1) % 7, year_day, offset, name)


def midnight(year: int, month: int, day: int) -> int:
    """In nanoseconds since 1970, in UTC. A month or a day out of range carries over."""
    year, month = year + (month - 1) // 12, (month - 1) % 12 + 1
    cycles, year = divmod(year - 1, _CYCLE_YEARS)
    return ((date(year + 1, month, 1) - _EPOCH.date()).days + cycles * _CYCLE_DAYS + day - 1) * DAY
