"""Identities that trust a CI service's tokens for more than one repository and branch."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from analyzer.catalog import Catalog
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Deployment, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.supply import WIDE_SUBJECT, Federation
from analyzer.model.values import SymbolicString
from analyzer.platforms.cloud import arguments, references
from analyzer.platforms.cloud.assets import Assets
from analyzer.platforms.cloud.lookup import shown

Row = dict[str, Any]

_POOL_MEMBER = re.compile(r"principal(?:Set)?://iam\.googleapis\.com/.+?/(\*$|attribute\.(\w+)/|subject/)(.*)")
_CLAIM = re.compile(r"""(?:assertion|attribute)\.(\w+)(?:\s*==\s*|\.startsWith\()["']([^"']*)["'](\))?""")
_ANY_CLAIM = re.compile(r"(?:assertion|attribute)\.(\w+)")
_MATCHES = re.compile(r"""claims\['sub'\] (?:matches|eq) '([^']*)'""")


class _Trust(NamedTuple):
    issuer: str
    repositories: str
    span: Span
    assumption: Assumption | None
    unknown_subject: bool = False


def forge_of(issuer: str, catalog: Catalog) -> str | None:
    return next((row["name"] for row in catalog.table("supply")["forges"] if row["issuer"] in issuer), None)


def wide(subject: str) -> str | None:
    """A pattern for the repositories of a subject that covers several branches; None if it covers one.

    Subjects run `repo:OWNER/NAME:ref:REF`. That of a pull request is the same for every branch.
    """
    if "*" not in subject and not subject.endswith(":pull_request"):
        return None
    path = [*subject.split(":"), "*"][1]
    return re.sub(r"@\d+", "", path)


def perhaps_wide(subject: str, has_wildcards: bool) -> str | None:
    """The same for a subject that is partly unknown. Where wildcards count, any unknown may be one."""
    if has_wildcards and "${" in subject:
        repositories = "*" if subject.startswith("${") else wide(subject + ":*")
        return "*" if repositories and "${" in repositories.partition("/")[0] else repositories
    if not subject.endswith("}") or re.search(r":(ref|ref_type|environment):", subject):
        return None
    return "${owner}/*" if subject.startswith("${") else wide(subject + ":*")


def describe(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    """For Google Cloud and Azure. On AWS the trust is in a role's policy."""
    table = catalog.table("supply")

    @cache
    def identities() -> dict[tuple[Deployment | None, str], Node]:
        return {(each.deployment, each.name): each for each in inventory.graph.nodes if each.kind is Kind.IDENTITY}

    for root in assets.roots:
        for row in (each for each in table["federations"] if each["account"] == assets.table.account):
            for names, (issuer, repositories, span, assumption, unknown_subject) in _trusts(assets, root, row):
                if forge := forge_of(issuer, catalog):
                    nodes = filter(None, (identities().get((root.deployment, name)) for name in names))
                    inventory.supply.federations += (
                        Federation(each, forge, repositories, span, assumption, unknown_subject) for each in nodes
                    )


def _trusts(assets: Assets, root: Root, row: Row) -> Iterator[tuple[list[str], _Trust]]:
    """Each with the names of the identities that it opens."""
    for resource in root.managed(*row["types"]):
        if "roles" in row and tf.literal(resource.get("role")) not in row["roles"]:
            continue
        trusting = [each.resource for each in assets.at(root, resource.arguments, row["identity"], *row["of"])]
        users = references.referrers(root, row["held_by"]) if "held_by" in row else {}
        names = [each.address for one in trusting for each in (one, *users.get(one, ()))]
        read = (
            (trust for _, trust in _pool_members(root, resource, row))
            if "providers" in row
            else _subjects(resource, row)
        )
        yield from ((names, each._replace(assumption=all_of(resource.assumption, each.assumption))) for each in read)
    for resource in root.resources if "direct" in row and root.managed(row["providers"]) else ():
        if re.fullmatch(row["direct"], resource.type) and resource.type not in row["types"]:
            yield from (([shown(member)], trust) for member, trust in _pool_members(root, resource, row))


def _subjects(resource: Resource, row: Row) -> Iterator[_Trust]:
    """A plain subject is compared exactly; only an expression has wildcards."""
    issuer = str(tf.text(resource.get("issuer")))
    for value, span in arguments.placed_items(resource.arguments, row["subjects"]):
        spelt = str(tf.text(value))
        expression = _MATCHES.search(spelt)
        subject = expression[1] if expression else spelt
        sure = wide(subject) if expression or "*" not in spelt else None
        if sure:
            yield _Trust(issuer, sure, span, value.assumption)
        has_wildcards = bool(expression or tf.alternatives(resource.get("claims_matching_expression")))
        if (repositories := perhaps_wide(subject, has_wildcards)) and repositories != sure:
            yield _Trust(issuer, repositories, span, all_of(value.assumption, WIDE_SUBJECT), unknown_subject=True)


def _pool_members(root: Root, grant: Resource, row: Row) -> Iterator[tuple[SymbolicString, _Trust]]:
    for value, span in arguments.placed_items(grant.arguments, ["member", "members"]):
        text = tf.text(value) or SymbolicString()
        spelt, pools = str(text), root.referenced(value)
        if not (member := _POOL_MEMBER.fullmatch(spelt)):
            continue
        for provider in root.managed(row["providers"]):
            pool = provider.get("workload_identity_pool_id")
            if f"/{tf.text(pool)}/" in spelt or any(each in pools for each in root.referenced(pool)):
                claims = [(member[2] or "sub", member[3])] if member[1] != "*" else []
                condition = str(tf.text(provider.get("attribute_condition")) or "")
                issuer = str(tf.text(provider.get("oidc", "issuer_uri")))
                if repositories := _admitted(claims, condition, wide):
                    understood = not condition or ("||" not in condition and _CLAIM.search(condition))
                    assumption = None if understood else assume("the provider's `attribute_condition` admits the job")
                    yield text, _Trust(issuer, repositories, span, assumption)
                elif repositories := _admitted(claims, condition, partial(perhaps_wide, has_wildcards=False)):
                    yield text, _Trust(issuer, repositories, span, WIDE_SUBJECT, unknown_subject=True)


def _admitted(claims: list[tuple[str, str]], condition: str, covered: Callable[[str], str | None]) -> str | None:
    """The repositories that a member and its provider's condition leave, or None if they leave one branch."""
    if "||" not in condition:
        claims = claims + [(name, value + "*" * bool(start)) for name, value, start in _CLAIM.findall(condition)]
    found = dict(claims)
    subject = covered(found["sub"]) if "sub" in found else "*"
    owner = found.get("repository_owner") or found.get("namespace_path")
    repositories = found.get("repository") or found.get("project_path") or (f"{owner}/*" if owner else subject)
    if subject is None or repositories is None:
        return None
    if repositories == "*" and (claims or _ANY_CLAIM.search(condition)):
        repositories = "${owner}/*"  # limited by a claim, such as a numeric id, that does not say to which
    one_branch = any("*" not in found.get(name, "*") for name in ("ref", "environment"))
    return None if one_branch and "*" not in repositories else repositories
