"""Functions on timestamps."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from analyzer.formats.terraform.functions.registry import pure
from analyzer.formats.terraform.values import Invalid

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)")
_PERIOD = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h)"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
# Not the names of the user's locale, which `strftime` would give.
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def _parse(timestamp: str) -> datetime:
    if not _TIMESTAMP.fullmatch(timestamp):
        raise Invalid("a timestamp in RFC 3339 form is needed")
    return datetime.fromisoformat(timestamp)


@pure("timeadd")
def _timeadd(timestamp: str, duration: str) -> str:
    if not re.fullmatch(f"[-+]?(0|({_PERIOD})+)", duration):
        raise Invalid("a duration such as 1h30m is needed")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PERIOD, duration))
    moved = _parse(timestamp) + timedelta(seconds=-seconds if duration.startswith("-") else seconds)
    return moved.isoformat(timespec="seconds").replace("+00:00", "Z")


@pure("timecmp")
def _timecmp(first: str, second: str) -> int:
    return (_parse(first) > _parse(second)) - (_parse(first) < _parse(second))


@pure("formatdate")
def _formatdate(spec: str, timestamp: str) -> str:
    fields = _fields(_parse(timestamp))

    def spell(match: re.Match[str]) -> str:
        if match[0].startswith("'") and len(match[0]) > 1:
            return match[0][1:-1].replace("''", "'") or "'"
        return fields[match[0]]

    return re.sub(r"''|'(?:[^']|'')*'|'|([A-Za-z])\1*", spell, spec)


def _fields(time: datetime) -> dict[str, str]:
    month, day = _MONTHS.split()[time.month - 1], _DAYS.split()[time.weekday()]
    zone = time.isoformat()[-6:]
    half = "AM" if time.hour < 12 else "PM"
    numbers = {
        "M": time.month,
        "D": time.day,
        "h": time.hour,
        "H": time.hour % 12 or 12,
        "m": time.minute,
        "s": time.second,
    }
    return {letter * width: str(number).zfill(width) for letter, number in numbers.items() for width in (1, 2)} | {
        "YYYY": f"{time.year:04}",
        "YY": f"{time.year % 100:02}",
        "MMMM": month,
        "MMM": month[:3],
        "EEEE": day,
        "EEE": day[:3],
        "AA": half,
        "aa": half.lower(),
        "ZZZZZ": zone,
        "ZZZZ": zone.replace(":", ""),
        "ZZZ": "UTC" if zone == "+00:00" else zone.replace(":", ""),
        "Z": "Z" if zone == "+00:00" else zone,
    }
