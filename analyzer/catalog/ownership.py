"""What tells a sandbox's own stores from production's."""

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Table


class OwnershipTable(Table, frozen=True):
    file = "ownership"

    working_words: frozenset[str]
    file_words: frozenset[str]
    queue_words: frozenset[str]
    record_words: frozenset[str]
    role_words: frozenset[str]
    common_words: frozenset[str]
    plain_stores: Globs
    grants: Globs
    watchers: Globs
