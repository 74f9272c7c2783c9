"""The folders that discovery passes over, and the files that make a folder a deployment."""

from analyzer.catalog.rows import Table


class FoldersTable(Table, frozen=True):
    file = "folders"

    passed_over: frozenset[str]
    may_be_environments: frozenset[str]
    deployment_endings: tuple[str, ...]
    deployment_files: tuple[str, ...]
