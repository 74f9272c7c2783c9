"""Gets round a condition on a resource's tag by setting or deleting that tag, which another principal may do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

from analyzer.model.edges import Access, Edge, Need
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.values import SymbolicString
from analyzer.platforms.aws.iam import grants
from analyzer.platforms.aws.iam.conditions import Key
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator, mentions
from analyzer.platforms.aws.iam.policies import Policy, statements_of, statements_on
from analyzer.platforms.aws.iam.requests import Keys, Principal, Target
from analyzer.platforms.aws.iam.tables import TaggingRow

_CHANGES = {Key.CHOSEN: "set", Key.ABSENT: "delete"}
_PRINCIPAL_TAG = re.compile(r"aws:PrincipalTag/([^,}]+)", re.IGNORECASE)


def tested(policies: Iterable[Policy], actions: Sequence[str]) -> dict[str, list[SymbolicString]]:
    """The resource tags on which statements about these actions depend, each with its condition keys."""
    statements = statements_on(policies, actions)
    keys_by_tag: dict[str, list[SymbolicString]] = {}
    for key in dict.fromkeys(condition.key for statement in statements for condition in statement.conditions):
        kind, _, tag = (key.literal or "").partition("/")
        if kind.lower().endswith(":resourcetag"):
            keys_by_tag.setdefault(tag, []).append(key)
    return keys_by_tag


def of_principal(policies: Iterable[Policy]) -> list[str]:
    """The caller's own tags that conditions test, or that stand in policy variables."""
    texts: list[SymbolicString] = []
    for statement in statements_of(policies):
        texts += (entry.text for entry in statement.resources.entries)
        for condition in statement.conditions:
            texts += (condition.key, *(entry.text for entry in condition.values))
    return list(dict.fromkeys(tag for text in texts for tag in _PRINCIPAL_TAG.findall(str(text))))


def on_tag(tag: str) -> Keys:
    """The keys of a request that changes one tag of something that exists."""
    return {
        SymbolicString.of("aws:TagKeys"): (SymbolicString.of(tag),),
        SymbolicString.of("ec2:CreateAction"): Key.ABSENT,
    }


class Tagging:
    """Changes to the `tags` that some policy tests, on things of one kind. Each change is a node to be gained."""

    def __init__(self, evaluator: Evaluator, row: TaggingRow, tags: Iterable[str]) -> None:
        self._evaluator = evaluator
        self._actions = {Key.CHOSEN: row.set, Key.ABSENT: row.delete}
        self._tags = list(tags)
        self._nodes: dict[tuple[Node, str, Key], Node] = {}

    def edges(self, caller: Principal, things: Iterable[tuple[Node, Target]]) -> Iterator[Edge]:
        changes = [change for change in _CHANGES if self._tags and mentions(caller.policies, *self._actions[change])]
        if not changes:
            return
        for node, target in things:
            for tag, change in product(self._tags, changes):
                decision = self._evaluator.decide_any(caller, self._actions[change], target, on_tag(tag))
                why = f"which may {{action}} on {node}, and so {_CHANGES[change]} its tag `{tag}`"
                yield from grants.edges(caller, decision, self._node(node, tag, change), Access.WRITE, why)

    def ways(
        self, node: Node, tags: dict[str, list[SymbolicString]], decide: Callable[[Keys], Decision]
    ) -> Iterator[tuple[Decision, tuple[Need, ...]]]:
        """The decision as things stand and, failing a sure one, after a change to one of the tags or to all."""
        plain = decide({})
        yield plain, ()
        if not tags or plain.answer.certain:
            return
        groups = dict.fromkeys([*((tag,) for tag in tags), tuple(tags)])
        for group, change in product(groups, _CHANGES):
            decision = decide({key: change for tag in group for key in tags[tag]})
            if decision.answer.truth.value > plain.answer.truth.value:
                yield decision, tuple(Need(self._node(node, tag, change), Access.WRITE) for tag in group)

    def _node(self, of: Node, tag: str, change: Key) -> Node:
        if (of, tag, change) not in self._nodes:
            id = f"{of.id}/tag/{tag}/{_CHANGES[change]}"
            node = Node(id, Kind.MOUNT, (tag,), "tag", of.span, of.deployment, traits=frozenset({SYNTHETIC}))
            self._nodes[of, tag, change] = node
        return self._nodes[of, tag, change]
