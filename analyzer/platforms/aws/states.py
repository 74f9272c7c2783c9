"""Edges from principals to the Terraform states that they may read in S3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.edges import Access, Edge
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Node
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import arns, grants
from analyzer.platforms.aws.iam.answers import NO, YES, Answer
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.evaluator import Decision, Grant, mentions
from analyzer.platforms.aws.iam.index import TargetIndex
from analyzer.platforms.aws.iam.requests import Principal, Target
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import public_access
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.states import UNDER_PREFIX, State

_READS = ("s3:GetObject", "s3:GetObjectVersion")
_BUCKET = "aws_s3_bucket"


def connect(resource_index: ResourceIndex, iam: Iam, states: Sequence[State], graph: GraphBuilder) -> None:
    if in_s3 := [state for state in states if state.backend == "s3"]:
        readers = _Readers(resource_index, iam, in_s3)
        graph.attach(readers)
        public_access.connect(graph, "S3", readers.openings)


class _Readers:
    """An `EdgeSource` that asks for each state's object, in its declared bucket or in one that is not declared."""

    def __init__(self, resource_index: ResourceIndex, iam: Iam, states: list[State]) -> None:
        self._resource_index = resource_index
        self._iam = iam
        self._states = states
        self._declared = cache(self._find_buckets)
        self._by_bucket_name = TargetIndex(((state, _any_bucket_of(state)) for state in states), iam.evaluator.arns)

    def __call__(self, node: Node, held: Access, /) -> Iterator[Edge]:
        if caller := self._iam.caller(node, held):
            yield from self._iam.through_endpoints(caller, self._edges)

    def _edges(self, caller: Principal) -> Iterator[Edge]:
        alternatives = caller.node.deployment.alternatives if caller.node.deployment else ()
        named = set(self._by_bucket_name.candidates(caller, _READS))
        may_use = cache(lambda bucket: self._iam.may_use(caller, bucket.resource))  # most states share one bucket
        for state in self._states:
            is_candidate = state in named or any(map(may_use, self._declared(state)))
            if is_candidate and state.root.deployment not in alternatives:
                decision = Decision.of(self._grants(caller, state))
                yield from grants.edges(
                    caller, decision, state.node, Access.READ, f"which may {{action}} on {state.node}"
                )

    def openings(self) -> Iterator[public_access.Opening]:
        """The states that anyone may read. A read of what a KMS key encrypts must be signed."""
        openings = list(self._iam.openings())
        for state in (state for state in self._states if not tf.get(state.settings, "kms_key_id")):
            for bucket in self._declared(state):
                own = (opening for opening in openings if opening.store is bucket.node)
                yield from state.opened_by(own, state.assuming_in(_name(bucket)))

    def _find_buckets(self, state: State) -> list[Asset]:
        """The declared buckets that may hold a state. A root may declare that of its own."""
        others = (bucket for bucket in self._resource_index.of_type(_BUCKET) if state.may_be_in(_name(bucket)))
        found = [bucket for bucket in others if bucket.root.deployment not in state.root.deployment.alternatives]
        return [bucket for bucket in found if not state.assuming_in(_name(bucket))] or found

    def _grants(self, caller: Principal, state: State) -> Iterator[Grant]:
        buckets = self._declared(state)
        for bucket in buckets:
            is_there = Answer.given(state.assuming_in(_name(bucket)))
            yield from self._reads(caller, state, bucket, bucket.full_name).provided(is_there).grants
        if mentions(caller.policies, *_READS) and all(state.assuming_in(_name(bucket)) for bucket in buckets):
            arn = SymbolicString.of("arn:", caller.account.partition, ":s3:::", state.store)
            is_there = Answer.given(state.assuming_in(None))
            for grant in self._reads(caller, state, None, arn).provided(is_there).grants:
                yield grant.provided(self._covers_undeclared(caller, state, grant))

    def _reads(self, caller: Principal, state: State, bucket: Asset | None, arn: SymbolicString) -> Decision:
        decision, resource = Decision(), bucket.resource if bucket else None
        for (target, assumption), action in product(_objects(state, arn, caller.account.id), _READS):
            decision |= self._iam.may(caller, action, resource, target).provided(Answer.given(assumption))
        key = tf.get(state.settings, "kms_key_id")
        # With `encrypt` and no key, the backend asks for S3's own encryption, whatever the bucket's default is.
        if not decision.grants or (not key and tf.truth(tf.get(state.settings, "encrypt")) is Tristate.YES):
            return decision
        return decision.provided(self._iam.may_decrypt(caller, resource, state.root, key))

    def _covers_undeclared(self, caller: Principal, state: State, grant: Grant) -> Answer:
        """A grant on a declared bucket is on no other. One that names no bucket is on those of the caller's account."""
        arn = arns.parse(grant.pattern) if grant.pattern else None
        name = arn.resource.split("/")[0] if arn else SymbolicString()
        if str(name).strip("*"):
            is_declared = self._resource_index.named(self._iam.directory.root_of(caller), name, _BUCKET)
            return NO if is_declared else YES
        accounts = [provider.settings["account"] for provider in state.root.providers if provider.name == "aws"]
        same = Tristate.any(self._iam.evaluator.arns.same_account(caller.account.id, own) for own in accounts)
        if same is Tristate.YES:
            return YES
        return Answer.of(same if accounts else Tristate.MAYBE, "the state's bucket is in the caller's account")


def _any_bucket_of(state: State) -> Target:
    """A bucket with the name that a state's backend gives, of which nothing else is known."""
    return Target(SymbolicString.of("arn:aws:s3:::", state.store), SymbolicString(), policies=None)


def _objects(state: State, arn: SymbolicString, account: SymbolicString) -> Iterator[tuple[Target, Assumption | None]]:
    """The objects that a state may be in a bucket. One whose key is not known may lie under any prefix."""
    for name, assumption in state.objects:
        yield Target(arn, account, (SymbolicString.of(arn, "/", name),), policies=None), assumption
        if name.is_one_symbol:
            anywhere = Target(arn, account, (SymbolicString.of(arn, "/"),), open_ended=True, policies=None)
            yield anywhere, all_of(assumption, UNDER_PREFIX)


def _name(bucket: Asset) -> SymbolicString:
    return tf.text(bucket.resource.attribute("bucket")) or SymbolicString()
