"""Which service and resource control policies bind which account."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from analyzer.model.assumptions import Assumption, all_of, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Provider, Resource, Root
from analyzer.model.keys import Stable
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import policies
from analyzer.platforms.aws.iam.arns import Arns
from analyzer.platforms.aws.iam.directory import Directory
from analyzer.platforms.aws.iam.policies import Policy
from analyzer.platforms.aws.iam.requests import Account

_ORGANIZATION = "aws_organizations_organization"
_UNIT = "aws_organizations_organizational_unit"
_MEMBER = "aws_organizations_account"
_ON_PRINCIPALS = "SERVICE_CONTROL_POLICY"
_DEEPEST = 8


def bind(directory: Directory, known: Arns) -> None:
    """Gives each account its control policies, and the id of its organization."""
    for account in directory.accounts:
        levels: defaultdict[SymbolicString, list[Policy]] = defaultdict(list)
        for root, attachment, target, assumption in _attachments(directory, account, known):
            for policy in _attached(directory, root, attachment, _ON_PRINCIPALS):
                levels[target].append(policy.assuming(assumption))
            for policy in _attached(directory, root, attachment, "RESOURCE_CONTROL_POLICY"):
                denies = policy.keeping(lambda statement: not statement.allows)
                account.resource_controls.append(denies.assuming(assumption))
        account.controls = list(levels.values())
        organizations = [*account.root.managed(_ORGANIZATION), *account.root.data(_ORGANIZATION)]
        account.organization = tf.text(organizations[0].attribute("id")) if organizations else None


def _attachments(
    directory: Directory, account: Account, known: Arns
) -> Iterator[tuple[Root, Resource, SymbolicString, Assumption | None]]:
    """The attachments that may bind an account, each with its target and with what must be assumed for that."""
    for root, attachment in directory.resources("aws_organizations_policy_attachment"):
        target = tf.text(attachment.get("target_id"))
        if target is None or root.deployment in account.root.deployment.alternatives:
            continue
        binds = _binds(root, attachment, target, account, known)
        if binds is not Tristate.NO:
            applies = if_maybe(binds, f"`{attachment.address}` applies to the account")
            yield root, attachment, target, all_of(applies, attachment.assumption)


def _attached(directory: Directory, root: Root, attachment: Resource, kind: str) -> list[Policy]:
    value = attachment.get("policy_id")
    if tf.literal(value) == "p-FullAWSAccess" and kind == _ON_PRINCIPALS:
        return [policies.allowing(Stable("FullAWSAccess"), attachment.span)]
    declared = (
        match.resource for match in directory.resource_index.lookup.find(root, value, "aws_organizations_policy")
    )
    return [
        directory.document(policy, "content")
        for policy in declared
        if (tf.literal(policy.get("type")) or _ON_PRINCIPALS) == kind
    ]


def _binds(root: Root, attachment: Resource, target: SymbolicString, account: Account, known: Arns) -> Tristate:
    """Whether the account is the target of an attachment, or lies in it."""
    member = _member(root, account)
    if target == account.id or member in root.referenced(target, _MEMBER):
        return Tristate.YES
    # They never bind the management account, which is the one that attaches them unless it has delegated that.
    attaches = attachment.provider.settings.get("account") == account.id
    if attaches and _manages_organization(root, attachment.provider):
        return Tristate.NO
    if _is_top(root, target):
        return Tristate.YES if member or (not attaches and root is account.root) else Tristate.MAYBE
    if _is_unit(root, target):
        return _lies_in(root, member, target) if member else Tristate.MAYBE
    if root.referenced(target, _MEMBER):
        return Tristate.NO if member or attaches else Tristate.MAYBE
    return known.same_account(target, account.id)


def _manages_organization(root: Root, provider: Provider) -> bool:
    return any(resource.provider is provider for resource in root.managed(_ORGANIZATION, _MEMBER))


def _is_top(root: Root, target: SymbolicString) -> bool:
    """Whether an id is that of the organization's root, in which every account lies."""
    if (target.literal or "").startswith("r-"):
        return True
    return not root.referenced(target, _UNIT) and bool(root.referenced(target, _ORGANIZATION))


def _is_unit(root: Root, target: SymbolicString) -> bool:
    return bool(root.referenced(target, _UNIT)) or (target.literal or "").startswith("ou-")


def _member(root: Root, account: Account) -> Resource | None:
    """The declared account that this account's provider is pointed at."""
    providers = (provider for provider in root.providers if provider.settings.get("account") == account.id)
    return next((member for provider in providers for member in root.referenced(provider.arguments, _MEMBER)), None)


def _lies_in(root: Root, inner: Resource, unit: SymbolicString) -> Tristate:
    for _ in range(_DEEPEST):
        parent = tf.text(inner.get("parent_id"))
        if parent == unit:
            return Tristate.YES
        if parent is None:
            return Tristate.NO
        outer = [candidate for candidate in root.referenced(parent, _UNIT) if not candidate.is_data]
        if not outer:
            at_top = (parent.literal or "").startswith("r-") or root.referenced(parent, _ORGANIZATION)
            return Tristate.NO if at_top else Tristate.MAYBE
        inner = outer[0]
    return Tristate.MAYBE
