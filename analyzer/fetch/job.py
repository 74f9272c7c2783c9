"""What one download works with."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from analyzer.fetch.hosts import Hosts
from analyzer.fetch.limits import Deadline


class Job(Struct, frozen=True):
    """`scratch` is an empty folder for this download alone. What is put in `shared` lasts for the whole run."""

    hosts: Hosts
    deadline: Deadline
    scratch: Path
    shared: Path
