"""Google's workload identity federation: the accounts and grants that are open to the members of a pool."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.supply import Federation, SupplyTable
from analyzer.model import patterns
from analyzer.model.assumptions import all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Node
from analyzer.model.oidc import Acceptance, Claims, Trust, WideSubject
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.trusts import ci_subjects
from analyzer.platforms.bridges.trusts.claims import CloudTrusts, PodClaims, is_issuer, known_accounts
from analyzer.platforms.bridges.trusts.declared import DeclaredIdentities
from analyzer.platforms.bridges.trusts.gke import CLOUD, WorkloadPools
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Assets
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.gcp.build import Gcp

_POOL_MEMBER = re.compile(r"principal(?:Set)?://iam\.googleapis\.com/.+?/(\*$|attribute\.(\w+)/|subject/)(.*)")
_CLAIM_TEST = re.compile(r"""(?:assertion|attribute)\.(\w+)(?:\s*==\s*|\.startsWith\()["']([^"']*)["'](\))?""")
_ANY_CLAIM = re.compile(r"(?:assertion|attribute)\.(\w+)")
_WHOLE_TEST = re.compile(
    r"""\s*((?:assertion|attribute|google)\.\w+)(?:\s*==\s*|\.startsWith(\())["']([^"']*)["']\)?\s*"""
)
_NO_CONJUNCTION = re.compile(r"\|\||\?|!\s*\(")
_USUAL_AUDIENCE = SymbolicString.of("*//iam.googleapis.com/*/providers/*")
_CONDITION_ADMITS = "the provider's `attribute_condition` admits the job"
_SUBJECT = "google.subject"


class _PoolGrant(Struct, frozen=True, eq=False):
    """A grant to those tokens of one of a pool's providers whose `attribute` has `value`, or with none to all."""

    resource: Resource
    member: SymbolicString
    span: Span
    provider: Resource
    attribute: str | None
    value: SymbolicString

    @property
    def issuer(self) -> SymbolicString:
        return tf.text(self.provider.get("oidc", "issuer_uri")) or SymbolicString()

    @property
    def condition(self) -> SymbolicString:
        return tf.text(self.provider.get("attribute_condition")) or SymbolicString()


def describe(gcp: Gcp, declared: DeclaredIdentities, catalog: Catalog) -> CloudTrusts:
    trusts = list(WorkloadPools(gcp.iam).trusts())
    for root in gcp.resource_index.roots:
        for row in catalog.read(SupplyTable).federations:
            if row.providers and (providers := root.managed(row.providers)):
                trusts += _of_accounts(gcp.resource_index, root, providers, row, declared, catalog)
                trusts += _of_members(root, providers, row, declared, catalog)
    return CloudTrusts(CLOUD, trusts, known_accounts((member.namespace, member.name) for member in gcp.iam.workloads))


def _of_accounts(
    assets: Assets,
    root: Root,
    providers: list[Resource],
    row: Federation,
    declared: DeclaredIdentities,
    catalog: Catalog,
) -> Iterator[Trust]:
    """The trusts of service accounts that the members of a pool may act as."""
    for resource in root.managed(*row.types):
        if row.roles and tf.literal(resource.get("role")) not in row.roles:
            continue
        for grant in _pool_grants(root, resource, providers):
            wide = tuple(
                subject._replace(assumption=all_of(resource.assumption, subject.assumption))
                for subject in _wide_subjects(grant, catalog)
            )
            for account in declared.opened_by(assets, root, resource, row):
                yield Trust(identity=account, cloud=CLOUD, evaluate=partial(_evaluate, grant, account), wide=wide)


def _of_members(
    root: Root, providers: list[Resource], row: Federation, declared: DeclaredIdentities, catalog: Catalog
) -> Iterator[Trust]:
    """The trusts of members that are granted roles themselves, and so are identities."""
    for resource in root.resources:
        if not (row.direct and row.direct.fullmatch(resource.type)) or resource.type in row.types:
            continue
        for grant in _pool_grants(root, resource, providers):
            wide = tuple(_wide_subjects(grant, catalog))
            for member in declared.named(root, [shown(grant.member)]):
                yield Trust(identity=member, cloud=CLOUD, evaluate=partial(_evaluate, grant, member), wide=wide)


def _pool_grants(root: Root, resource: Resource, providers: list[Resource]) -> Iterator[_PoolGrant]:
    for item, span in arguments.placed_items(resource.arguments, ["member", "members"]):
        member = tf.text(item) or SymbolicString()
        if not (parts := member.match(_POOL_MEMBER)):
            continue
        selector, name, value = parts
        attribute = None if selector.literal == "*" else f"attribute.{name}" if name.pieces else _SUBJECT
        pools = root.referenced(item)
        for provider in providers:
            pool = provider.get("workload_identity_pool_id")
            if f"/{tf.text(pool)}/" in str(member) or not set(pools).isdisjoint(root.referenced(pool)):
                yield _PoolGrant(resource, member, span, provider, attribute, value)


def _evaluate(grant: _PoolGrant, identity: Node, claims: Claims) -> Iterator[Acceptance]:
    if isinstance(claims, PodClaims):
        return
    provider = f"`{grant.provider.address}`"
    answers = {
        f"the issuer of {provider} is `{claims.issuer}`": is_issuer(grant.issuer, claims),
        f"the token's audience is one that {provider} takes": _takes_audience(grant.provider, claims),
        _CONDITION_ADMITS: _meets_condition(grant, claims),
        f"the job is `{shown(grant.member)}`": _is_member(grant, claims),
    }
    if Tristate.NO not in answers.values():
        assumption = all_of(grant.resource.assumption, *(if_maybe(answer, words) for words, answer in answers.items()))
        yield Acceptance(identity, grant.span, assumption, broad=grant.attribute != _SUBJECT)


def _takes_audience(provider: Resource, claims: Claims) -> Tristate:
    """A provider that lists no audiences takes its own full name."""
    if listed := arguments.items(provider.arguments, ["oidc.allowed_audiences"]):
        return claims.is_for(filter(None, map(tf.text, listed)))
    return patterns.matches(_USUAL_AUDIENCE, claims.audience) if claims.audience else Tristate.YES


def _is_member(grant: _PoolGrant, claims: Claims) -> Tristate:
    if not grant.attribute:
        return Tristate.YES
    value = _mapped(grant.provider, grant.attribute, claims)
    return grant.value.equals(value) if value else Tristate.MAYBE


def _meets_condition(grant: _PoolGrant, claims: Claims) -> Tristate:
    """Tests of equality and of a prefix, joined by `&&`, are evaluated. Any other may hold."""
    if not grant.condition.pieces:
        return Tristate.YES
    if _NO_CONJUNCTION.search(str(grant.condition)):
        return Tristate.MAYBE
    return Tristate.all(_passes(test, grant.provider, claims) for test in grant.condition.split("&&"))


def _passes(test: SymbolicString, provider: Resource, claims: Claims) -> Tristate:
    if not (parts := test.match(_WHOLE_TEST)):
        return Tristate.MAYBE
    name, is_prefix, wanted = parts
    if not (value := _mapped(provider, str(name), claims)):
        return Tristate.MAYBE
    if not is_prefix.pieces:
        return wanted.equals(value)
    return Tristate.MAYBE if wanted.literal is None else value.startswith(wanted.literal)


def _mapped(provider: Resource, name: str, claims: Claims) -> SymbolicString | None:
    """The value of `assertion.CLAIM`, or of an attribute that the provider maps to one. None if it is not known."""
    source = name if name.startswith("assertion.") else tf.literal(provider.get("attribute_mapping", name))
    claim = re.fullmatch(r"assertion\.(\w+)", source or "")
    return claims.get(claim[1]) if claim else None


def _wide_subjects(grant: _PoolGrant, catalog: Catalog) -> Iterator[WideSubject]:
    if not (provider := ci_subjects.provider_of(str(grant.issuer), catalog)):
        return
    condition = str(grant.condition)
    if repositories := _repositories(grant, ci_subjects.wide):
        is_understood = not condition or ("||" not in condition and _CLAIM_TEST.search(condition))
        yield WideSubject(provider, repositories, grant.span, None if is_understood else assume(_CONDITION_ADMITS))
    elif repositories := _repositories(grant, partial(ci_subjects.perhaps_wide, has_wildcards=False)):
        yield WideSubject(provider, repositories, grant.span, ci_subjects.IF_WIDE, is_unknown=True)


def _repositories(grant: _PoolGrant, of_subject: Callable[[str], str | None]) -> str | None:
    """The repositories that a member and its provider's condition leave, or None if they leave one branch."""
    required = _required_claims(grant)
    by_subject = of_subject(required["sub"]) if "sub" in required else ci_subjects.ANY_REPOSITORY
    if by_subject is None:
        return None
    repositories = _named_repositories(required) or by_subject
    if repositories == ci_subjects.ANY_REPOSITORY and (required or _ANY_CLAIM.search(str(grant.condition))):
        return ci_subjects.ONE_UNKNOWN_OWNER  # limited by a claim, such as a numeric id, that does not say to which
    is_one_branch = any("*" not in required.get(name, "*") for name in ("ref", "environment"))
    return None if is_one_branch and "*" not in repositories else repositories


def _required_claims(grant: _PoolGrant) -> dict[str, str]:
    """A pattern for each claim that the member or the condition fixes."""
    required = {}
    if grant.attribute:
        name = "sub" if grant.attribute == _SUBJECT else grant.attribute.removeprefix("attribute.")
        required[name] = str(grant.value)
    if "||" not in (condition := str(grant.condition)):
        for name, value, is_prefix in _CLAIM_TEST.findall(condition):
            required[name] = f"{value}*" if is_prefix else value
    return required


def _named_repositories(required: dict[str, str]) -> str | None:
    """GitHub and GitLab have a claim each for the repository and for its owner."""
    owner = required.get("repository_owner") or required.get("namespace_path")
    return required.get("repository") or required.get("project_path") or (f"{owner}/*" if owner else None)
