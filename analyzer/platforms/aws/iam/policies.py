"""Policy documents, read from evaluated Terraform values into statements."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import Struct

from analyzer.model import patterns
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import terraform as tf
from analyzer.model.keys import Stable
from analyzer.model.spans import Span
from analyzer.model.structs import ComparedInPart, replace
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.syntax.embedded import decode


class Entry(ComparedInPart, frozen=True):
    """One value of an element. For a principal, `kind` is `aws`, `service`, `federated` or `*`."""

    text: SymbolicString
    assumption: Assumption | None = None
    kind: str = ""
    span: Span | None = None

    def _compared(self) -> Hashable:
        return self.text, self.assumption, self.kind


class Element(NamedTuple):
    """`Action`, `Resource` or `Principal`, or, if `negated`, its `Not` form."""

    entries: tuple[Entry, ...]
    negated: bool = False

    def answer(self, covered: Answer, what: str) -> Answer:
        """What it means for the statement that the entries do or do not cover something."""
        return Answer.of(~covered.truth, f"`Not{what}` does not cover it") if self.negated else covered


class Condition(NamedTuple):
    """One test in a statement's `Condition`. With no `operator`, nothing is known of it."""

    operator: str | None
    key: SymbolicString
    values: tuple[Entry, ...]
    assumption: Assumption | None = None


# Attributes that bring a whole document from elsewhere, and so say nothing of what it is about.
_DOCUMENTS = frozenset({"policy", "content", "body", "response_body", "rendered", "outputs"})

EVERYTHING = Element((Entry(SymbolicString.of("*")),))


class Statement(Struct, frozen=True, eq=False, dict=True):
    """A statement of a policy. An `opaque` one stands for statements that cannot be seen."""

    allows: bool
    actions: Element
    resources: Element
    span: Span
    principals: Element | None = None
    conditions: tuple[Condition, ...] = ()
    assumption: Assumption | None = None
    opaque: bool = False

    @property
    def named_principals(self) -> tuple[Entry, ...]:
        """The entries of its `Principal` or `NotPrincipal`."""
        return self.principals.entries if self.principals else ()

    def principals_of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.named_principals if entry.kind in (kind, "*")]

    def covers(self, action: str) -> Answer:
        wanted = action.lower()
        entries = self.by_service.get(service_of(action), []) + self.by_service.get("", [])
        covered = Answer.any(_covers(entry, wanted) for entry in entries)
        return self.actions.answer(covered, "Action") & Answer.given(self.assumption)

    @cached_property
    def by_service(self) -> dict[str, list[Entry]]:
        by_service = defaultdict(list)
        for entry in self.actions.entries:
            service = str(entry.text).lower().partition(":")[0]
            by_service[service if service.replace("-", "").isalnum() else ""].append(entry)
        return by_service


@cache
def service_of(action: str) -> str:
    return action.partition(":")[0].lower()


def _covers(entry: Entry, action: str) -> Answer:
    if (spelt := entry.text.literal) is not None:
        matches = Tristate.of(patterns.matches_literal(spelt.lower(), action))
    else:
        matches = patterns.matches(entry.text, SymbolicString.of(action), ignore_case=True)
    return Answer.of(matches, "an action that is not known is this one") & Answer.given(entry.assumption)


class Policy(Struct, frozen=True, eq=False, dict=True):
    """A policy document. `key` names it in fingerprints and `summary` in sentences.

    `arn` is set for one that can be attached.
    """

    key: str
    summary: str
    statements: tuple[Statement, ...]
    arn: SymbolicString | None = None
    aws_managed: bool = False
    is_acl: bool = False

    @cached_property
    def _covering(self) -> dict[str, tuple[tuple[Statement, Answer], ...]]:
        return {}

    def covering(self, action: str) -> tuple[tuple[Statement, Answer], ...]:
        """The statements that speak of an action."""
        if not self.may_speak_of(service_of(action)):
            return ()
        if action not in self._covering:
            answers = ((statement, statement.covers(action)) for statement in self.statements)
            self._covering[action] = tuple((statement, answer) for statement, answer in answers if answer.possible)
        return self._covering[action]

    def may_speak_of(self, service: str) -> bool:
        return self._services is None or service in self._services

    @cached_property
    def _services(self) -> frozenset[str] | None:
        """The services that its actions belong to, or None if they may belong to any."""
        services = frozenset(service for statement in self.statements for service in statement.by_service)
        return None if "" in services or any(statement.actions.negated for statement in self.statements) else services

    def assuming(self, condition: Assumption | None) -> Policy:
        if not condition:
            return self
        marked = (
            replace(statement, assumption=all_of(condition, statement.assumption)) for statement in self.statements
        )
        return replace(self, statements=tuple(marked))

    def keeping(self, is_kept: Callable[[Statement], bool]) -> Policy:
        """The policy with only some of its statements."""
        return replace(self, statements=tuple(filter(is_kept, self.statements)))

    @property
    def has_denies(self) -> bool:
        return not all(statement.allows for statement in self.statements)


def unseen(summary: str, span: Span, references: SymbolicString | None = None) -> Statement:
    """A statement in place of a policy that cannot be read. If that was made from resources, it is about those."""
    source = SymbolicString.of(
        Symbol(f"aws:unseen:{summary}", summary), origins=references.origins if references else ()
    )
    used = {origin.attribute for origin in source.origins if isinstance(origin, tf.Reference)}
    about = used and used.isdisjoint(_DOCUMENTS)
    return Statement(
        allows=True,
        actions=EVERYTHING,
        resources=Element((Entry(source),)) if about else EVERYTHING,
        span=span,
        principals=Element((Entry(source, kind="aws"), Entry(source, kind="service"), Entry(source, kind="federated"))),
        assumption=assume(f"{summary}, whose content is not known, allows it"),
        opaque=True,
    )


def statements_on(policies: Iterable[Policy], actions: Sequence[str]) -> Iterator[Statement]:
    """The statements that speak of any of the actions. One that speaks of several comes once for each."""
    return (statement for policy in policies for action in actions for statement, _ in policy.covering(action))


def statements_of(policies: Iterable[Policy]) -> Iterator[Statement]:
    return (statement for policy in policies for statement in policy.statements)


def on_resource(policy: Policy) -> Policy:
    """A policy as a resource's own, whose unseen statements are then about that resource."""
    statements = (
        replace(statement, resources=EVERYTHING) if statement.opaque else statement for statement in policy.statements
    )
    return replace(policy, statements=tuple(statements))


def without_unseen(policy: Policy) -> Policy:
    return policy.keeping(lambda statement: not statement.opaque)


def allowing(key: Stable, span: Span, principal: SymbolicString | None = None, actions: Element = EVERYTHING) -> Policy:
    """A policy that no file spells out: one that AWS supplies, or that a caller could write. Reports call it `key`."""
    principals = Element((Entry(principal, kind="aws"),)) if principal else None
    return Policy(
        key, key, (Statement(allows=True, actions=actions, resources=EVERYTHING, span=span, principals=principals),)
    )


def read(value: Tree | None, key: str, summary: str, diagnostics: Diagnostics) -> Policy:
    """A policy from a string or a map. What is unknown or malformed in it becomes an opaque statement."""
    return Policy(key, summary, tuple(_PolicyReader(summary, diagnostics).document(value)))


class _PolicyReader:
    """Reads the statements of one policy, and reports those that AWS would refuse."""

    def __init__(self, summary: str, diagnostics: Diagnostics) -> None:
        self.summary = summary
        self.diagnostics = diagnostics

    def document(self, value: Tree | None) -> Iterator[Statement]:
        if value is None or not tf.alternatives(value) or tf.literal(value) == "":
            return
        decoded = decode(value)
        documents = tf.alternatives(decoded) if decoded else [value]
        for document in documents:
            body = _field(document, "Statement")
            if not isinstance(document, Mapping) or (body is None and set(document.entries) - {"Version", "Id"}):
                yield self.opaque(document, "is not a JSON policy document")
            for item in tf.elements(body):
                yield self.statement(tf.assuming(item, document.assumption))

    def statement(self, tree: Tree) -> Statement:
        actions, effect = _element(tree, "Action"), tf.text(_field(tree, "Effect"))
        known = (effect.literal or "").lower() if effect else ""
        if not actions or not effect or (effect.literal is not None and known not in ("allow", "deny")):
            return self.opaque(tree, "has a statement without an `Action`, or without an `Effect` of Allow or Deny")
        assumption = all_of(tree.assumption, None if known else assume("the statement's `Effect` is Allow"))
        return Statement(
            allows=known != "deny",
            actions=actions,
            resources=_element(tree, "Resource") or EVERYTHING,
            span=tree.span,
            principals=_principals(tree),
            conditions=tuple(_conditions(_field(tree, "Condition"))),
            assumption=assumption,
        )

    def opaque(self, tree: Tree, fault: str) -> Statement:
        text = tf.text(tree)
        if not (text and text.symbols) and not tf.is_open(tree):
            message = f"{self.summary} {fault}, so whatever it may allow counts as possible. AWS would refuse it"
            self.diagnostics.blind_spot(Code.INVALID_INPUT, message, tree.span)
        statement = unseen(self.summary, tree.span, text)
        return replace(statement, assumption=all_of(tree.assumption, statement.assumption))


def _field(tree: Tree, name: str) -> Tree | None:
    if not isinstance(tree, Mapping):
        return None
    field = next((value for key, value in tree.entries.items() if key.lower() == name.lower()), None)
    return field if tf.alternatives(field) else None


def _entries(tree: Tree | None, kind: str = "") -> tuple[Entry, ...]:
    # An interpolated list may end up nested.
    items = (inner for item in tf.elements(tree) for inner in tf.elements(item))
    return tuple(Entry(text, item.assumption, kind, item.span) for item in items if (text := tf.text(item)))


def _element(tree: Tree, name: str) -> Element | None:
    plain, negated = _field(tree, name), _field(tree, f"Not{name}")
    if negated and not _entries(plain):
        return Element(_entries(negated), negated=True)
    return Element(_entries(plain)) if plain else None


def _principals(tree: Tree) -> Element | None:
    for name in ("Principal", "NotPrincipal"):
        if value := _field(tree, name):
            entries = [entry for key, names in tf.entries(value) for entry in _of_type(key, names)]
            plain = (option for option in tf.alternatives(value) if isinstance(option, Scalar))
            entries += [entry for option in plain for entry in _entries(option, "*")]
            return Element(tuple(entries), name != "Principal")
    return None


def _of_type(key: SymbolicString, principals: Tree) -> tuple[Entry, ...]:
    if key.literal is not None:
        return _entries(principals, key.literal.lower())
    return tuple(
        replace(entry, assumption=all_of(entry.assumption, assume(f"the principal's type is `{kind}`")))
        for kind in ("AWS", "Service", "Federated")
        for entry in _entries(principals, kind.lower())
    )


def _conditions(tree: Tree | None) -> Iterator[Condition]:
    if tree and not all(isinstance(option, Mapping) and not tf.is_open(option) for option in tf.alternatives(tree)):
        yield Condition(None, SymbolicString(), ())
    for operator, tests in tf.entries(tree):
        if not tf.entries(tests) and not isinstance(tests, Mapping):
            yield Condition(None, SymbolicString(), ())
        for key, values in tf.entries(tests):
            yield Condition(operator.literal, key, _entries(values), values.assumption)
