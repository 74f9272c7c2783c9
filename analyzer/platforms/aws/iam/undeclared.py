"""Data that these files do not declare: what a policy names, what a wildcard covers, and all the rest of a service."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.catalog import words
from analyzer.catalog.environments import EnvironmentsTable
from analyzer.catalog.secrets import SecretFinder
from analyzer.model import patterns
from analyzer.model.facts.terraform import Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import ALL_OF_A_SERVICE, RESERVED, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.aws.iam import arns, conditions
from analyzer.platforms.aws.iam.arns import ANY, Arn, Arns
from analyzer.platforms.aws.iam.directory import Directory, referred_node
from analyzer.platforms.aws.iam.policies import Policy, Statement, statements_on
from analyzer.platforms.aws.iam.requests import Account, Tags, Target
from analyzer.platforms.aws.iam.stores import HeldPolicy, Store
from analyzer.platforms.aws.iam.tables import DataRow, IamTable
from analyzer.platforms.cloud.lookup import shown

SAYS_PRODUCTION = "says-production"  # a node for what a wildcard covers, whose pattern is marked as production


class _Mention(NamedTuple):
    """What a pattern of a statement is about. `arn` and `name` keep their wildcards."""

    root: Root
    account: Account
    policy: Policy
    span: Span
    pattern: SymbolicString
    arn: SymbolicString
    name: SymbolicString


class UndeclaredStores:
    """Makes the undeclared stores of one row of the catalog, and adds their nodes to the graph."""

    def __init__(
        self, row: DataRow, declared: list[Store], directory: Directory, known: Arns, graph: GraphBuilder
    ) -> None:
        self._row = row
        self._directory = directory
        self._known = known
        self._graph = graph
        self._type = directory.resource_index.types[row.types[0]]
        self._start = row.arn.split(":", 5)[5].removesuffix("{name}")
        self._declared: defaultdict[SymbolicString | None, list[Store]] = defaultdict(list)
        for store in declared:
            arn = arns.parse(store.target.arn)
            self._declared[self._name(arn) if arn else None].append(store)

    def stores(self, unmatched: list[HeldPolicy]) -> list[Store]:
        directory = self._directory
        held = [
            HeldPolicy(directory.root_of(principal), principal.account, policy)
            for principal in directory.principals
            for policy in principal.policies
            if not policy.aws_managed
        ]
        first: dict[tuple[Root, SymbolicString], _Mention] = {}
        own: defaultdict[tuple[Root, SymbolicString], dict[Policy, None]] = defaultdict(dict)
        for mention in self._mentions(unmatched):
            own[mention.root, mention.arn][mention.policy] = None
        for mention in self._mentions([*held, *unmatched]):
            first.setdefault((mention.root, mention.arn), mention)
        named = [
            self._store(mention, tuple(own[key])) for key, mention in first.items() if not self._is_declared(mention)
        ]
        return [*named, *map(self._whole_service, directory.accounts)]

    def _mentions(self, held: list[HeldPolicy]) -> Iterator[_Mention]:
        actions = self._row.access_actions
        for root, account, policy in dict.fromkeys(held):
            for statement in dict.fromkeys(statements_on([policy], actions)):
                if statement.opaque or statement.resources.negated or not (statement.allows or statement.principals):
                    continue
                for entry in statement.resources.entries:
                    if about := self._about(entry.text, statement, account):
                        arn, name = about
                        yield _Mention(root, account, policy, statement.span, pattern=entry.text, arn=arn, name=name)

    def _about(
        self, pattern: SymbolicString, statement: Statement, account: Account
    ) -> tuple[SymbolicString, SymbolicString] | None:
        """The ARN and the name of the store that a pattern is about, if that is of this kind."""
        arn = arns.parse(pattern)
        if not arn:
            # A whole ARN from elsewhere is of this kind if the statement says so by its actions.
            whole = SymbolicString(pattern.pieces[:1], pattern.origins)
            return (whole, whole) if arns.is_opaque(pattern) and self._names_service(statement) else None
        name = self._name(arn)
        if name is None or not self._is_particular(name):
            return None
        home = account.id if patterns.has_wildcard(arn.account) else arn.account
        resource = SymbolicString.of(self._start, self._full_name(arn))
        whole = arn._replace(account=home if self._has_account else SymbolicString(), resource=resource).text
        return SymbolicString.of(whole, origins=pattern.origins), SymbolicString.of(name, origins=pattern.origins)

    def _names_service(self, statement: Statement) -> bool:
        return any(str(entry.text).lower().startswith(f"{self._type.service}:") for entry in statement.actions.entries)

    def _is_particular(self, name: SymbolicString) -> bool:
        """Whether a name picks out some stores of the user's, unlike `*` or one of AWS's public resources."""
        public = self._directory.catalog.read(IamTable).public_resources
        return bool(str(name).strip("*/")) and not conditions.has_variable(name) and not public.match(str(name))

    @property
    def _has_account(self) -> bool:
        return "{account}" in self._row.arn

    def _full_name(self, arn: Arn) -> SymbolicString:
        rest = arns.split(arn.resource, ":/", 1)[-1] if self._start else arn.resource
        return arns.split(rest, self._row.ends, 1)[0]

    def _name(self, arn: Arn) -> SymbolicString | None:
        """The name in an ARN of this kind, less what AWS adds to it."""
        if arn.service.literal != self._type.service or not str(arn.resource).startswith(self._start):
            return None
        pieces = list(self._full_name(arn).pieces)
        if self._row.suffix and pieces:
            if len(pieces) > 1 and isinstance(pieces[-1], Symbol) and pieces[-1].unique:
                pieces[-2:] = [pieces[-2].removesuffix("-") if isinstance(pieces[-2], str) else pieces[-2]]
            elif isinstance(pieces[-1], str):
                pieces[-1] = pieces[-1].removesuffix(self._row.suffix)
        return SymbolicString.of(*pieces)

    def _is_declared(self, mention: _Mention) -> bool:
        """Whether a mention is of a declared store. People write that one store with a star straight after its name."""
        *start, last = mention.name.pieces
        endings = (r"\*$", r"-(\*|\w{6})$") if self._row.suffix else (r"\*$",)
        names = [
            mention.name,
            *(SymbolicString.of(*start, re.sub(ending, "", last)) for ending in endings if isinstance(last, str)),
        ]
        fields, alternatives = arns.parse(mention.arn), mention.root.deployment.alternatives
        if not fields:
            return any(not resource.is_data for resource in mention.root.referenced(mention.pattern, *self._row.types))
        return any(
            not self._has_account or self._known.same_account(fields.account, store.account.id) is not Tristate.NO
            for name in names
            for store in self._declared.get(name, ())
            if store.node.deployment not in alternatives
        )

    def _store(self, mention: _Mention, own: tuple[Policy, ...]) -> Store:
        root, name, catalog = mention.root, mention.name, self._directory.catalog
        node = referred_node(
            root,
            mention.pattern,
            name=name,
            arn=mention.arn,
            kind=self._type.kind,
            noun=self._type.noun,
            span=mention.span,
        )
        if patterns.has_wildcard(name):
            node.kind, node.noun = Kind.EXTERNAL, f"any {node.noun} matching"
            if not catalog.read(EnvironmentsTable).production.isdisjoint(words(node.name)):
                node.traits = frozenset({SAYS_PRODUCTION})
        elif self._row.may_be_plain and not catalog.view(SecretFinder).is_secret(shown(name), "not known"):
            node.kind = Kind.EXTERNAL
        else:
            node.traits = self._type.traits
        fields = arns.parse(mention.arn)
        home = fields.account if fields and self._has_account else mention.account.id
        node.account = (home.literal or "") if self._has_account else ""
        target = Target(arns.example(mention.arn), home, tags=Tags(partial=True), policies=own or None)
        return Store(self._graph.add(node), self._row, target, mention.account, root)

    def _whole_service(self, account: Account) -> Store:
        arn = (
            arns.fill(self._row.arn, lambda name: account.template_field(name) or SymbolicString.of(ANY))
            or SymbolicString()
        )
        name = f"{self._type.service}:*"
        id = f"{account.admin.id.removesuffix('/admin')}/{name}"
        node = Node(id, Kind.EXTERNAL, (name,), self._row.all, traits=frozenset({ALL_OF_A_SERVICE, RESERVED}))
        return Store(self._graph.add(node), self._row, Target(arn, account.id), account)
