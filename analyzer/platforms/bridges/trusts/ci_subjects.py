"""Tells which trusted subjects cover the CI jobs of more than one branch. An unknown is spelt `${name}` here."""

from __future__ import annotations

import re

from analyzer.catalog import Catalog
from analyzer.catalog.supply import SupplyTable
from analyzer.model.assumptions import assume

IF_WIDE = assume("the trusted subject, which is not known, covers more than one branch")
ANY_REPOSITORY = "*"
ONE_UNKNOWN_OWNER = "${owner}/*"

_NAMES_BRANCH = re.compile(r":(ref|ref_type|environment):")


def provider_of(issuer: str, catalog: Catalog) -> str | None:
    """The name of the CI service whose issuer a text mentions."""
    return next((row.name for row in catalog.read(SupplyTable).ci_providers if row.issuer in issuer), None)


def wide(subject: str) -> str | None:
    """A pattern for the repositories of a subject that covers several branches; None if it covers one.

    Subjects run `repo:OWNER/NAME:ref:REF`. That of a pull request is the same for every branch.
    """
    if "*" not in subject and not subject.endswith(":pull_request"):
        return None
    path = [*subject.split(":"), ANY_REPOSITORY][1]
    return re.sub(r"@\d+", "", path)


def perhaps_wide(subject: str, has_wildcards: bool) -> str | None:
    """The same as `wide` for a subject that is partly unknown. Where wildcards count, any unknown may be one."""
    if has_wildcards and "${" in subject:
        repositories = ANY_REPOSITORY if subject.startswith("${") else wide(subject + ":*")
        return ANY_REPOSITORY if repositories and "${" in repositories.partition("/")[0] else repositories
    if not subject.endswith("}") or _NAMES_BRANCH.search(subject):
        return None
    return ONE_UNKNOWN_OWNER if subject.startswith("${") else wide(subject + ":*")
