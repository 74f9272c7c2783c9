"""Edges from a principal to the data that it may read or change."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial, reduce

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
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator, is_public, mentions
from analyzer.platforms.aws.iam.index import Index
from analyzer.platforms.aws.iam.prefixes import Prefixes
from analyzer.platforms.aws.iam.requests import RETAGGED, Keys, Principal, Target
from analyzer.platforms.aws.iam.sharing import Sharing, treat_all_alike
from analyzer.platforms.aws.iam.stores import Declared, Row, Store, actions_of, fields_of
from analyzer.platforms.aws.iam.undeclared import Undeclared
from analyzer.platforms.cloud import arguments

_ROUTINE = frozenset({"routine"})
_KEY = "aws_kms_key"
_KEY_USES = {"read": ["kms:Decrypt"], "write": ["kms:Decrypt", "kms:GenerateDataKey"]}


class Data:
    """Making it adds the nodes of data that is not declared to the graph."""

    def __init__(self, directory: Directory, evaluator: Evaluator, graph: GraphBuilder) -> None:
        self._resource_index = directory.resource_index
        self._evaluator = evaluator
        self._by_resource: dict[Resource, Store] = {}
        self._rows: list[tuple[list[str], Index[Store], Sharing[Store]]] = []
        rows = directory.catalog.table("aws_iam")["data"]
        on_keys = [action for row in rows if _KEY in row["types"] for action in _all_actions(row)]
        for row in rows:
            declared = Declared(row, directory)
            found = declared.stores()
            self._by_resource |= {store.asset.resource: store for store in found if store.asset}
            if "arn" in row:
                found += Undeclared(row, found, directory, evaluator.arns, graph).stores(declared.strays)
            if found:
                index = Index(((store, _every_spelling(store)) for store in found), evaluator.arns)
                through_keys = [*on_keys, *_KEY_USES["write"]] if any(store.keys for store in found) else []
                sharing = Sharing(self._edges_to, self._guards, [*_all_actions(row), *through_keys])
                self._rows.append(([*actions_of(row), *row.get("rewrite", ())], index, sharing))

    def own_policies(self) -> Iterator[tuple[Root, policies.Policy]]:
        """The resource policies of the declared data."""
        for store in self._by_resource.values():
            yield from ((store.root, policy) for policy in store.target.policies or () if store.root)

    def buckets(self) -> Iterator[Store]:
        return (store for resource, store in self._by_resource.items() if resource.type == BUCKET)

    def edges(self, caller: Principal) -> Iterator[Edge]:
        """Some may be the entrances of bundles."""
        for actions, index, sharing in self._rows:
            yield from sharing.edges(caller, index.candidates(caller, actions))

    def _edges_to(self, caller: Principal, store: Store) -> Iterator[Edge]:
        for grant in store.row["grants"] if _is_known_to(caller, store) else ():
            for edge in self._edges(caller, store, grant):
                yield replace(edge, traits=edge.traits | _ROUTINE) if grant.get("routine") else edge

    def _guards(self, store: Store) -> tuple[policies.Policy, ...] | None:
        is_plain = store.asset and not store.access_points and (not store.keys or self._keys_treat_all_alike)
        return store.target.policies if is_plain else None

    @cached_property
    def _keys_treat_all_alike(self) -> bool:
        keys = (store for resource, store in self._by_resource.items() if resource.type == _KEY)
        return treat_all_alike(policy for key in keys for policy in key.target.policies or ())

    def on_part(self, caller: Principal, action: str, resource: Resource | None, part: Target) -> Decision:
        if resource is None:
            return self._evaluator.decide(caller, action, part)
        store = self._by_resource[resource]
        target = replace(store.target, spellings=part.spellings, open_ended=part.open_ended)
        return self._decide(caller, store, [action], target)

    def _edges(self, caller: Principal, store: Store, grant: Row) -> Iterator[Edge]:
        decide, targets = partial(self._by_any_way, caller, store, grant["actions"]), _targets(store, grant)
        decision = reduce(Decision.__or__, map(decide, targets), Decision())
        if not decision.grants:
            return
        prefixes = None
        if targets[0].open_ended:
            patterns = self._evaluator.patterns(caller, grant["actions"], targets[0], refusing=True)
            prefixes = Prefixes(targets[0], patterns, decide)
        asset, access = store.asset, Access[grant["access"].upper()]
        decision = decision.provided(Answer.given(asset.assumption if asset else None))
        if "when" in grant:
            decision = decision.provided(switched_on(asset.resource, grant["when"]) if asset else YES)
        if "then" in grant:
            decision = decision.provided(abilities.make(self._evaluator, caller, [grant["then"]]).answer)
        if grant.get("decrypts"):
            decision = decision.provided(self._may_decrypt(caller, store, _KEY_USES[grant["access"]]))
        on = f"{grant['through']} {store.node}" if "through" in grant else store.node
        why = f"which may {{action}} on {on}"
        if not (grant.get("route") and asset and self._resource_index.needs_route(asset)):
            yield from grants.edges(caller, decision, store.node, access, why, prefixes=prefixes)
            return
        yield from grants.edges(caller, decision, store.node, access, why, (Need(store.node, Access.REACH),), prefixes)
        # What is open to all is nobody's credential.
        own = Decision.of(each for each in decision.grants if not is_public(each.statement))
        yield from grants.edges(caller, own, store.node, Access.CREDENTIAL, why)

    def _by_any_way(self, caller: Principal, store: Store, actions: list[str], target: Target) -> Decision:
        decision = self._decide(caller, store, actions, target)
        for point in store.access_points:
            decision |= self._through_point(caller, actions, point, target)
        return decision

    def _through_point(self, caller: Principal, actions: list[str], point: Target, objects: Target) -> Decision:
        """The access point and its bucket must both allow it."""
        keys: Keys = {
            SymbolicString.of("s3:DataAccessPointArn"): (point.arn,),
            SymbolicString.of("s3:DataAccessPointAccount"): (point.account,),
        }
        decide = self._evaluator.decide_any
        return decide(caller, actions, point, keys).provided(decide(caller, actions, objects, keys).answer)

    def _from_its_vpc(self, caller: Principal, actions: list[str], target: Target) -> Decision | None:
        """The decision over each way that the caller has to the API, where a condition asks and the ways are known."""
        guards = (*caller.policies, *caller.boundary, *(target.policies or ()))
        statements = (each for policy in guards for action in actions for each, _ in policy.covering(action))
        if not any(str(each.key).lower().startswith("aws:sourcevpc") for it in statements for each in it.conditions):
            return None
        ways = [self._resource_index.endpoints(each, policies.service_of(actions[0])) for each in caller.confined_to]
        if not ways or not all(ways):
            return None
        found = Decision()
        for way in (way for each in ways for way in each):
            vpc, endpoint = ((way[0],), (way[1],)) if way else (Key.ABSENT, Key.ABSENT)
            source: Keys = {SymbolicString.of("aws:SourceVpc"): vpc, SymbolicString.of("aws:SourceVpce"): endpoint}
            found |= self._evaluator.decide_any(caller, actions, target, source)
        return found

    def _decide(
        self, caller: Principal, store: Store, actions: list[str], target: Target, keys: Keys | None = None
    ) -> Decision:
        """As things stand, or after the caller has changed the store's own policy or its tags."""
        decide = self._evaluator.decide_any
        found = decide(caller, actions, target, keys)
        if found.grants and not found.answer.certain and not keys:
            found = self._from_its_vpc(caller, actions, target) or found
        if found.answer.certain:
            return found
        controls = tuple(store.account.resource_controls)
        if (rewriting := decide(caller, store.row.get("rewrite", ()), store.target)).grants:
            own = policies.allowing(Stable("a policy of its own"), caller.span, caller.arn)
            opened = replace(target, policies=(own, *controls))
            found |= rewriting.provided(decide(caller, actions, opened, keys).answer)
        if target.policies and (removing := decide(caller, store.row.get("remove", ()), store.target)).grants:
            found |= removing.provided(decide(caller, actions, replace(target, policies=controls), keys).answer)
        if (
            mentions(caller.policies, *actions)
            and (retagging := decide(caller, store.row.get("retag", ()), store.target)).grants
        ):
            retagged = decide(caller, actions, target, {**(keys or {}), RETAGGED: Key.CHOSEN})
            # Tags do not make a grant one on all of a service's data.
            found |= retagging.provided(retagged.answer if store.root else NO)
        return found

    def _may_decrypt(self, caller: Principal, store: Store, actions: list[str]) -> Answer:
        if not store.asset:
            return YES
        via = SymbolicString.of(store.asset.type.service, ".", store.target.region or "", ".amazonaws.com")
        keys: Keys = {
            SymbolicString.of("kms:ViaService"): (via,),
            SymbolicString.of("aws:ViaAWSService"): (SymbolicString.of("true"),),
            SymbolicString.of("kms:EncryptionContext:", store.row.get("context", "")): (store.target.arn,),
        }
        root = store.asset.root
        return Answer.all(
            self._may_use(caller, root, value, actions, keys)
            | (Answer.given(assume("it is not encrypted with that key")) if value.assumption else NO)
            for value in store.keys
        )

    def _may_use(self, caller: Principal, root: Root, value: Tree, actions: list[str], keys: Keys) -> Answer:
        lookup = self._resource_index.lookup
        names = [value, *(each.get("name") or each.get("key_id") for each in root.referenced(value) if each.is_data)]
        if any("alias/aws/" in str(tf.text(each)) for each in names):  # AWS's own keys let the whole account in
            return YES
        aliased = [match.resource.get("target_key_id") for match in lookup.find(root, value, "aws_kms_alias")]
        found = [match.resource for each in (value, *aliased) for match in lookup.find(root, each, _KEY)]
        if declared := [self._by_resource[each] for each in found if each in self._by_resource]:
            return Answer.any(self._decide(caller, key, actions, key.target, keys).answer for key in declared)
        elsewhere = Target(tf.text(value) or SymbolicString(), caller.account.id)
        allowed = self._evaluator.decide_any(caller, actions, elsewhere, keys).answer
        return (
            Answer.given(assume("the policy of its key, which is not in these files, lets the caller use it")) | allowed
        )


def switched_on(resource: Resource, argument: str) -> Answer:
    """Whether a flag is on, or a list or block is given."""
    value = resource.get(argument)
    found = tf.truth(value) if isinstance(value, Scalar) else Tristate.of(bool(tf.elements(value)))
    return Answer.of(found, f"`{argument}` is set")


def _all_actions(row: Row) -> list[str]:
    later = (action for grant in row["grants"] for action in grant.get("then", ()))
    return [
        *actions_of(row),
        *later,
        *(action for key in ("rewrite", "remove", "retag") for action in row.get(key, ())),
    ]


def _is_known_to(caller: Principal, store: Store) -> bool:
    if store.asset:
        return True
    if store.root is None or caller.kind == "admin":
        return store.account is caller.account
    return store.root.deployment is caller.node.deployment


def _every_spelling(store: Store) -> Target:
    own = (grant for grant in store.row["grants"] if "on" in grant)
    spellings = (each for grant in own for target in _targets(store, grant) for each in target.spellings)
    points = store.access_points
    guards = (*(store.target.policies or ()), *(policy for each in points for policy in each.policies or ()))
    return replace(store.target, spellings=(*spellings, *(each.spellings[0] for each in points)), policies=guards)


def _targets(store: Store, grant: Row) -> list[Target]:
    """What the actions of a grant are checked on."""
    if id(grant) not in store.targets:
        arn, templates = store.target.arn, grant.get("on", ["{arn}"])
        fields = fields_of(store.asset.root, store.asset.resource) if store.asset else {"arn": arn}.get
        spellings = tuple(filter(None, (arns.fill(each.removesuffix("*"), fields) for each in templates)))
        found = [replace(store.target, spellings=spellings, open_ended=templates[0].endswith("*"))] if spellings else []
        if grant.get("parents"):
            found = [replace(store.target, spellings=(each,)) for each in _paths_above(arn)]
        regions = arguments.items(store.asset.resource.arguments, store.row.get("replicas", ())) if store.asset else []
        found += [_in_region(each, region) for region in filter(None, map(tf.text, regions)) for each in found]
        store.targets[id(grant)] = found
    return store.targets[id(grant)]


def _in_region(target: Target, region: SymbolicString) -> Target:
    moved = tuple(arn._replace(region=region).text for arn in map(arns.parse, target.spellings) if arn)
    return replace(target, spellings=moved, region=region)


def _paths_above(arn: SymbolicString) -> Iterator[SymbolicString]:
    """A read by path returns all that lies below it, and is checked on the path alone."""
    first, *rest = arns.split(arn, "/", 16)
    for part in rest:
        yield from (first, SymbolicString.of(first, "/"))
        first = SymbolicString.of(first, "/", part)
    yield first
