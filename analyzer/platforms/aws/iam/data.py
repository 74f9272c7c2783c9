"""Edges from a principal to the data that it may read or change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce
from itertools import chain, product

from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Edge, Need
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.keys import Stable
from analyzer.model.structs import replace
from analyzer.model.tree import Scalar, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import abilities, arns, grants, policies
from analyzer.platforms.aws.iam.answers import NO, YES, Answer
from analyzer.platforms.aws.iam.buckets import BUCKET
from analyzer.platforms.aws.iam.conditions import Key
from analyzer.platforms.aws.iam.directory import Directory
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator, mentions
from analyzer.platforms.aws.iam.index import TargetIndex
from analyzer.platforms.aws.iam.policies import statements_on
from analyzer.platforms.aws.iam.prefixes import Prefixes
from analyzer.platforms.aws.iam.principal_element import is_public
from analyzer.platforms.aws.iam.requests import RETAGGED, Keys, Principal, Target
from analyzer.platforms.aws.iam.sharing import Sharing, treat_all_alike
from analyzer.platforms.aws.iam.stores import DeclaredStores, Store, fields_of
from analyzer.platforms.aws.iam.tables import DataGrantRow, DataRow, IamTable
from analyzer.platforms.aws.iam.undeclared import UndeclaredStores
from analyzer.platforms.cloud import arguments

_ROUTINE = frozenset({"routine"})
_CALLED_VIA = ("aws:CalledVia", "aws:CalledViaFirst", "aws:CalledViaLast")
_KEY = "aws_kms_key"
_FROM_THE_INTERNET: Keys = {SymbolicString.of(key): Key.ABSENT for key in ("aws:SourceVpc", "aws:SourceVpce")}
_KEY_USES = {"read": ["kms:Decrypt"], "write": ["kms:Decrypt", "kms:GenerateDataKey"]}


class DataAccess:
    """Decides who may read or change which store. Making it adds the nodes of undeclared data to the graph."""

    def __init__(self, directory: Directory, evaluator: Evaluator, graph: GraphBuilder) -> None:
        self._resource_index = directory.resource_index
        self._evaluator = evaluator
        self._by_resource: dict[Resource, Store] = {}
        self._rows: dict[DataRow, tuple[list[str], TargetIndex[Store], Sharing[Store]]] = {}
        rows = directory.catalog.read(IamTable).data
        key_actions = [action for row in rows if _KEY in row.types for action in row.all_actions] + _KEY_USES["write"]
        for row in rows:
            declared = DeclaredStores(row, directory)
            stores = declared.stores()
            self._by_resource |= {store.asset.resource: store for store in stores if store.asset}
            if row.arn:
                undeclared = UndeclaredStores(row, stores, directory, known=evaluator.arns, graph=graph)
                stores += undeclared.stores(declared.unmatched_policies)
            if stores:
                self._add_row(row, stores, key_actions)

    def _add_row(self, row: DataRow, stores: list[Store], key_actions: list[str]) -> None:
        index = TargetIndex(((store, _every_spelling(store)) for store in stores), self._evaluator.arns)
        actions = row.all_actions + (key_actions if any(store.keys for store in stores) else [])
        self._rows[row] = [*row.access_actions, *row.rewrite], index, Sharing(self._edges_to, self._guards, actions)

    def own_policies(self) -> Iterator[tuple[Root, policies.Policy]]:
        """The resource policies of the declared data."""
        for store in self._by_resource.values():
            yield from ((store.root, policy) for policy in store.target.policies or () if store.root)

    def buckets(self) -> Iterator[Store]:
        return (store for resource, store in self._by_resource.items() if resource.type == BUCKET)

    def edges(self, caller: Principal) -> Iterator[Edge]:
        """The edges to the data that a caller may use. Some may be the entrances of edge sets."""
        for actions, index, sharing in self._rows.values():
            yield from sharing.edges(caller, index.candidates(caller, actions))

    def _edges_to(self, caller: Principal, store: Store) -> Iterator[Edge]:
        if not _is_known_to(caller, store):
            return
        for grant in store.row.grants:
            for edge in self._edges(caller, store, grant):
                yield replace(edge, traits=edge.traits | _ROUTINE) if grant.routine else edge

    def _guards(self, store: Store) -> tuple[policies.Policy, ...] | None:
        """The policies that have a say on a store, or None if it must be decided anew for each caller."""
        is_plain = store.asset and not store.access_points and (not store.keys or self._keys_treat_all_alike)
        return store.target.policies if is_plain else None

    @cached_property
    def _keys_treat_all_alike(self) -> bool:
        keys = (store for resource, store in self._by_resource.items() if resource.type == _KEY)
        return treat_all_alike(policy for key in keys for policy in key.target.policies or ())

    def may_use(self, caller: Principal, resource: Resource) -> bool:
        store = self._by_resource[resource]
        actions, index, _ = self._rows[store.row]
        return index.is_candidate(store, caller, actions)

    def on_part(self, caller: Principal, action: str, resource: Resource | None, part: Target) -> Decision:
        if resource is None:
            return self._evaluator.decide(caller, action, part)
        store = self._by_resource[resource]
        target = replace(store.target, spellings=part.spellings, open_ended=part.open_ended)
        return self._decide(caller, store, [action], target)

    def may_decrypt_object(self, caller: Principal, bucket: Resource | None, root: Root, key: Tree | None) -> Answer:
        if bucket:
            store = self._by_resource[bucket]
            return self._may_decrypt(caller, replace(store, keys=(key,)) if key else store, _KEY_USES["read"])
        if not key or _is_aws_managed_key(root, key):
            return YES
        return self._may_use(caller, root, key, _KEY_USES["read"], {SymbolicString.of("kms:ViaService"): Key.UNKNOWN})

    def _edges(self, caller: Principal, store: Store, grant: DataGrantRow) -> Iterator[Edge]:
        decide, targets = partial(self._by_any_way, caller, store, grant.actions), _targets(store, grant)
        decision = reduce(Decision.__or__, map(decide, targets), Decision())
        if not decision.grants:
            return
        prefixes = None
        if targets[0].open_ended:
            patterns = self._evaluator.patterns(caller, grant.actions, targets[0], refusing=True)
            patterns += self._point_patterns(caller, store, grant.actions, targets[0])
            prefixes = Prefixes(targets[0], patterns, decide)
        for requirement in self._requirements(caller, store, grant):
            decision = decision.provided(requirement)
        on = f"{grant.through} {store.node}" if grant.through else store.node
        why, access = f"which may {{action}} on {on}", Access[grant.access.upper()]
        needs_route = grant.route and store.asset and self._resource_index.needs_route(store.asset)
        needs = (Need(store.node, Access.REACH),) if needs_route else ()
        yield from grants.edges(caller, decision, store.node, access, why, needs=needs, prefixes=prefixes)
        if needs_route:
            yield from grants.edges(caller, _not_public(decision), store.node, Access.CREDENTIAL, why)

    def _requirements(self, caller: Principal, store: Store, grant: DataGrantRow) -> Iterator[Answer]:
        """What must hold, besides the grant's own action, for it to give access."""
        if store.asset:
            yield Answer.given(store.asset.assumption)
            if grant.when:
                yield switched_on(store.asset.resource, grant.when)
        if grant.then:
            yield abilities.make(self._evaluator, caller, (grant.then,)).answer
        if grant.or_copy:
            shareable = Answer.of(~store.managed_key, "it is not under a key that AWS manages")
            yield shareable | abilities.make(self._evaluator, caller, (grant.or_copy,)).answer
        if grant.decrypts:
            yield self._may_decrypt(caller, store, _KEY_USES[grant.access])

    def _by_any_way(self, caller: Principal, store: Store, actions: Sequence[str], target: Target) -> Decision:
        decision = self._decide(caller, store, actions, target)
        if not store.access_points or target.spellings == (target.arn,):
            return decision
        start = SymbolicString.of(target.arn, "/")
        spellings = list(target.spellings)
        if target.open_ended:
            suited = self._evaluator.patterns(caller, actions, target, refusing=False)
            suited += [SymbolicString.of("*"), *self._point_patterns(caller, store, actions, target)]
            spellings = [arns.within(start, pattern, open_ended=True) for pattern in suited]
        for point, name in product(store.access_points, dict.fromkeys(arns.ending(start, arn) for arn in spellings)):
            decision |= self._through_point(caller, actions, _one_object(point, name), _one_object(target, name, start))
        return decision

    def _point_patterns(
        self, caller: Principal, store: Store, actions: Sequence[str], objects: Target
    ) -> list[SymbolicString]:
        """The patterns for objects of the bucket's access points, each spelt as one for the bucket's own."""
        return [
            SymbolicString.of(objects.arn, "/", arns.ending(point.spellings[0], pattern))
            for point in store.access_points
            for pattern in self._evaluator.patterns(caller, actions, point, refusing=True)
        ]

    def _through_point(self, caller: Principal, actions: Sequence[str], point: Target, objects: Target) -> Decision:
        """The decision on a request through an access point, which its bucket must allow too."""
        keys: Keys = {
            SymbolicString.of("s3:DataAccessPointArn"): (point.arn,),
            SymbolicString.of("s3:DataAccessPointAccount"): (point.account,),
            SymbolicString.of("s3:AccessPoint*"): Key.UNKNOWN,
        }
        decide = self._evaluator.decide_any
        return decide(caller, actions, point, keys).provided(decide(caller, actions, objects, keys).answer)

    def _from_its_vpc(self, caller: Principal, actions: Sequence[str], target: Target) -> Decision | None:
        """The decision over each way that the caller has to the API, where a condition asks and the ways are known."""
        if not _tests_source_vpc(caller, actions, target):
            return None
        service = policies.service_of(actions[0])
        ways = [self._resource_index.endpoints(compute, service) for compute in caller.confined_to]
        if not ways or not all(ways) or service in caller.endpoints:
            return None
        decision = Decision()
        for way in chain.from_iterable(ways):
            source: Keys = way.keys if way else _FROM_THE_INTERNET
            decision |= self._evaluator.decide_any(caller, actions, target, source)
        return decision

    def _decide(
        self, caller: Principal, store: Store, actions: Sequence[str], target: Target, keys: Keys | None = None
    ) -> Decision:
        """The decision as things stand or, failing a sure one, after the caller has changed the store."""
        decision = self._evaluator.decide_any(caller, actions, target, keys)
        if decision.grants and not decision.answer.certain and not keys:
            decision = self._from_its_vpc(caller, actions, target) or decision
        if not decision.answer.certain:
            for changed in self._after_changes(caller, store, actions, target, keys or {}):
                decision |= changed
        return decision

    def _after_changes(
        self, caller: Principal, store: Store, actions: Sequence[str], target: Target, keys: Keys
    ) -> Iterator[Decision]:
        """The decisions once the caller has replaced the store's own policy, removed it, or changed its tags."""
        decide = partial(self._evaluator.decide_any, caller)
        controls = tuple(store.account.resource_controls)
        if (rewriting := decide(store.row.rewrite, store.target)).grants:
            own = policies.allowing(Stable("a policy of its own"), caller.span, caller.arn)
            yield rewriting.provided(decide(actions, replace(target, policies=(own, *controls)), keys).answer)
        if target.policies and (removing := decide(store.row.remove, store.target)).grants:
            yield removing.provided(decide(actions, replace(target, policies=controls), keys).answer)
        if mentions(caller.policies, *actions) and (retagging := decide(store.row.retag, store.target)).grants:
            retagged = decide(actions, target, {**keys, RETAGGED: Key.CHOSEN})
            # Tags do not make a grant one on all of a service's data.
            yield retagging.provided(retagged.answer if store.root else NO)
        if mentions(caller.policies, *actions) and (switching := decide(store.row.tag_switch, store.target)).grants:
            for count in (Tristate.YES, Tristate.NO):
                switched = replace(target, tags=replace(target.tags, count=count))
                yield switching.provided(decide(actions, switched, keys).answer if store.asset else NO)

    def _may_decrypt(self, caller: Principal, store: Store, actions: Sequence[str]) -> Answer:
        if not store.asset:
            return YES
        # The policy of a key that AWS manages lets in its whole account, and no other.
        is_foreign = self._evaluator.arns.same_account(caller.account.id, store.account.id) is Tristate.NO
        if not store.keys:
            return Answer.of(~store.managed_key, "it is not under a key that AWS manages") if is_foreign else YES
        service = store.asset.type.service
        via = SymbolicString.of(service, ".", store.target.region or "", ".amazonaws.com")
        keys: Keys = {
            **{SymbolicString.of(key): (SymbolicString.of(service, ".amazonaws.com"),) for key in _CALLED_VIA},
            SymbolicString.of("kms:ViaService"): (via,),
            SymbolicString.of("aws:ViaAWSService"): (SymbolicString.of("true"),),
            SymbolicString.of("kms:EncryptionContext:", store.row.context): (store.target.arn,),
        }
        root, if_managed = store.asset.root, NO if is_foreign else YES
        return Answer.all(
            (if_managed if _is_aws_managed_key(root, value) else self._may_use(caller, root, value, actions, keys))
            | (Answer.given(assume("it is not encrypted with that key")) if value.assumption else NO)
            for value in store.keys
        )

    def _may_use(self, caller: Principal, root: Root, value: Tree, actions: Sequence[str], keys: Keys) -> Answer:
        """Whether the caller may take one of the actions on the KMS key that a value names."""
        if declared := self._declared_keys(root, value):
            return Answer.any(self._decide(caller, key, actions, key.target, keys).answer for key in declared)
        elsewhere = Target(tf.text(value) or SymbolicString(), caller.account.id)
        let_in = Answer.given(assume("the policy of its key, which is not in these files, lets the caller use it"))
        return let_in | self._evaluator.decide_any(caller, actions, elsewhere, keys).answer

    def _declared_keys(self, root: Root, value: Tree) -> list[Store]:
        find = self._resource_index.lookup.find
        aliased = [match.resource.get("target_key_id") for match in find(root, value, "aws_kms_alias")]
        keys = [match.resource for name in (value, *aliased) for match in find(root, name, _KEY)]
        return [self._by_resource[key] for key in keys if key in self._by_resource]


def switched_on(resource: Resource, argument: str) -> Answer:
    """Whether a flag is on, or a list or block is given."""
    value = resource.get(argument)
    is_on = tf.truth(value) if isinstance(value, Scalar) else Tristate.of(bool(tf.elements(value)))
    return Answer.of(is_on, f"`{argument}` is set")


def _one_object(objects: Target, name: SymbolicString, start: SymbolicString | None = None) -> Target:
    return replace(objects, spellings=(SymbolicString.of(start or objects.spellings[0], name),), open_ended=False)


def _is_aws_managed_key(root: Root, value: Tree) -> bool:
    looked_up = (source.get("name") or source.get("key_id") for source in root.referenced(value) if source.is_data)
    return any("alias/aws/" in str(tf.text(name)) for name in (value, *looked_up))


def _tests_source_vpc(caller: Principal, actions: Sequence[str], target: Target) -> bool:
    statements = statements_on((*caller.policies, *caller.boundary, *(target.policies or ())), actions)
    keys = (condition.key for statement in statements for condition in statement.conditions)
    return any(str(key).lower().startswith("aws:sourcevpc") for key in keys)


def _not_public(decision: Decision) -> Decision:
    """The grants that are a credential of the caller's. What is open to all is nobody's."""
    return Decision.of(grant for grant in decision.grants if not is_public(grant.statement))


def _is_known_to(caller: Principal, store: Store) -> bool:
    if store.asset:
        return True
    if store.root is None or caller.kind == "admin":
        return store.account is caller.account
    return store.root.deployment is caller.node.deployment


def _every_spelling(store: Store) -> Target:
    """A target with every ARN and every policy by which a request may get to the store."""
    spellings: list[SymbolicString] = []
    guards = list(store.target.policies or ())
    for grant in store.row.grants:
        if grant.on:
            spellings += (arn for target in _targets(store, grant) for arn in target.spellings)
    for point in store.access_points:
        spellings.append(point.spellings[0])
        guards += point.policies or ()
    return replace(store.target, spellings=tuple(spellings), policies=tuple(guards))


def _targets(store: Store, grant: DataGrantRow) -> list[Target]:
    """What the actions of a grant are checked on."""
    if grant not in store.targets:
        arn, templates = store.target.arn, grant.on or ("{arn}",)
        fields = fields_of(store.asset.root, store.asset.resource) if store.asset else {"arn": arn}.get
        spellings = tuple(filter(None, (arns.fill(template.removesuffix("*"), fields) for template in templates)))
        targets = (
            [replace(store.target, spellings=spellings, open_ended=templates[0].endswith("*"))] if spellings else []
        )
        if grant.parents:
            targets = [replace(store.target, spellings=(path,)) for path in _paths_above(arn)]
        regions = arguments.items(store.asset.resource.arguments, store.row.replicas) if store.asset else []
        targets += [_in_region(target, region) for region in filter(None, map(tf.text, regions)) for target in targets]
        store.targets[grant] = targets
    return store.targets[grant]


def _in_region(target: Target, region: SymbolicString) -> Target:
    moved = tuple(arn._replace(region=region).text for arn in map(arns.parse, target.spellings) if arn)
    return replace(target, spellings=moved, region=region)


def _paths_above(arn: SymbolicString) -> Iterator[SymbolicString]:
    """The paths above a parameter. A read by path returns all below it, and is checked on the path alone."""
    first, *rest = arns.split(arn, "/", 16)
    for part in rest:
        yield from (first, SymbolicString.of(first, "/"))
        first = SymbolicString.of(first, "/", part)
    yield first
