"""The types of rules/catalog/terraform_opaque.yaml, whose comments explain the fields."""

from __future__ import annotations

import re

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table


class NetworkField(Row, frozen=True):
    """How to tell that an argument gives one field of a place in a network."""

    types: tuple[str, ...] = ()
    keys: re.Pattern[str] | None = None
    loose_keys: re.Pattern[str] | None = None
    literal: re.Pattern[str] | None = None
    places: bool = True


class CloudRow(Row, frozen=True):
    signs: re.Pattern[str]
    providers: tuple[str, ...]
    fields: dict[str, NetworkField]
    own_groups: dict[str, tuple[str, ...]] | None = None


class OpaqueTable(Table, frozen=True):
    file = "terraform_opaque"

    identity_types: frozenset[str]
    secret_types: frozenset[str]
    through: frozenset[str]
    identity_keys: re.Pattern[str]
    secret_keys: re.Pattern[str]
    image_keys: re.Pattern[str]
    script_keys: re.Pattern[str]
    foreign_keys: re.Pattern[str]
    sandbox_types: dict[str, str]
    store_words: frozenset[str]
    part_words: frozenset[str]
    grants: Globs
    reading: re.Pattern[str]
    listing: re.Pattern[str]
    clouds: dict[str, CloudRow]
