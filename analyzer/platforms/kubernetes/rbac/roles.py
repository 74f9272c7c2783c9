"""Roles and their rules: declared, built in, and aggregated."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, field

from analyzer.catalog import Catalog
from analyzer.model.spans import Span
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Key, Objects
from analyzer.platforms.kubernetes.rbac.table import RbacTable
from analyzer.platforms.kubernetes.selectors import Requirement, Selector, read_selector

GROUP = "rbac.authorization.k8s.io"


class Words(Struct, frozen=True):
    """One list of a rule."""

    known: frozenset[str] = frozenset()
    unknown: tuple[SymbolicString, ...] = ()

    @staticmethod
    def of(texts: Sequence[SymbolicString]) -> Words:
        known = frozenset(text.literal for text in texts if text.literal is not None)
        return Words(known, tuple(text for text in texts if text.literal is None))

    def has(self, *choices: str) -> Tristate:
        if not self.known.isdisjoint(choices):
            return Tristate.YES
        if not self.unknown:
            return Tristate.NO
        if any(str(text) in choices for text in self.unknown):
            return Tristate.YES
        return Tristate.any(text.equals(SymbolicString.of(choice)) for text in self.unknown for choice in choices)

    def __bool__(self) -> bool:
        return bool(self.known or self.unknown)


class Rule(Struct, frozen=True, eq=False):
    """One rule of a role. `role` is the role that spells it out. A built-in rule has no span."""

    verbs: Words
    groups: Words
    resources: Words
    names: Words
    role: str
    span: Span | None = None

    def covers(self, verb: str, group: str, resource: str) -> Tristate:
        """`*/exec` is that subresource of everything, while `pods/*` is no pattern at all."""
        _, slash, subresource = resource.partition("/")
        matched = self.resources.has(resource, "*", f"*/{subresource}" if slash else "*")
        return matched if matched is Tristate.NO else matched & self.verbs.has(verb, "*") & self.groups.has(group, "*")

    def covers_name(self, name: str) -> Tristate:
        """Names are literal, even `*`. A request without one, such as most lists and creates, matches none."""
        return Tristate.YES if not self.names else self.names.has(name) if name else Tristate.NO


class Role(Struct, frozen=True, eq=False):
    """A Role or, with an empty `namespace`, a ClusterRole.

    One with `gathers` has the rules of the ClusterRoles that those selectors match.
    """

    namespace: str
    name: str
    rules: tuple[Rule, ...] = ()
    labels: Mapping[str, SymbolicString] = field(default_factory=dict)
    gathers: tuple[Selector, ...] = ()

    @property
    def kind(self) -> str:
        return "Role" if self.namespace else "ClusterRole"

    def __str__(self) -> str:
        return f"{self.kind} `{self.name}`"


class Roles:
    """The roles of one cluster. A declared one replaces the built-in one of its name."""

    def __init__(self, objects: Objects) -> None:
        self._roles = {("", role.name): role for role in objects.catalog.view(_built_in)}
        for root in objects.of_kind(GROUP, "ClusterRole") + objects.of_kind(GROUP, "Role"):
            role = _read(root)
            self._roles[role.namespace, role.name] = role
        self._harmless = objects.catalog.read(RbacTable).harmless_roles
        self._rules: dict[Role, list[tuple[Rule, Tristate]]] = {}

    def get(self, key: Key) -> Role | None:
        return self._roles.get(key) or (Role(*key) if self._harmless.match(key[1]) else None)

    def all(self) -> Iterable[Role]:
        return self._roles.values()

    def rules(self, role: Role) -> list[tuple[Rule, Tristate]]:
        """Each rule with whether the role really has it. The controller overwrites the rules of a role that gathers."""
        if role not in self._rules:
            included = self._included(role).items()
            self._rules[role] = [(rule, sure) for part, sure in included if not part.gathers for rule in part.rules]
        return self._rules[role]

    def _included(self, role: Role) -> dict[Role, Tristate]:
        """The role, and each that it gathers directly or through others, with whether it surely does."""
        included, waiting = {role: Tristate.YES}, [role]
        while waiting:
            current = waiting.pop()
            if not current.gathers:
                continue
            for other in self._roles.values():
                matches = Tristate.any(selector.matches(other.labels) for selector in current.gathers)
                selected = included[current] & matches
                if not other.namespace and selected.value > included.get(other, Tristate.NO).value:
                    included[other] = selected
                    waiting.append(other)
        return included


def _read(root: Field) -> Role:
    resource = root.resource
    namespace = resource.namespace if resource.kind == "Role" else ""
    listed = root["rules"]
    items = [listed] if listed.unknown else listed.items()
    rules = tuple(_rule(item, str(Role(namespace, resource.name))) for item in items)
    gathers = () if namespace else tuple(map(read_selector, root.at("aggregationRule.clusterRoleSelectors").items()))
    return Role(namespace, resource.name, rules, root["metadata"]["labels"].text_map(), gathers)


def _rule(item: Field, role: str) -> Rule:
    if item.unknown:
        anything = Words(unknown=(SymbolicString.of(Symbol(str(item.span), "rules")),))
        return Rule(verbs=anything, groups=anything, resources=anything, names=Words(), role=role, span=item.span)
    return Rule(
        verbs=_words(item["verbs"]),
        groups=_words(item["apiGroups"]),
        resources=_words(item["resources"]),
        names=_words(item["resourceNames"]),
        role=role,
        span=item["resources"].span,
    )


def _words(listed: Field) -> Words:
    """A null item is the empty string, which is how `apiGroups: [null]` comes to mean the core group."""
    texts = listed.texts()
    if listed.is_list:
        texts += [SymbolicString() for item in listed.items() if not item.present]
    return Words.of(texts)


def split_rule(row: Sequence[str]) -> tuple[list[str], list[str], list[str], list[str]]:
    """The verbs, API groups, resources and names of a rule as the catalog writes it."""
    verbs, groups, resources, names = (words.split() for words in [*row, ""][:4])
    return verbs, ["" if group == "core" else group for group in groups], resources, names


def _built_in(catalog: Catalog) -> list[Role]:
    roles, true = [], SymbolicString.of("true")
    for row in catalog.read(RbacTable).roles:
        rules = tuple(_built_in_rule(rule, f"ClusterRole `{row.name}`") for rule in row.rules)
        labels = {f"{GROUP}/{row.part_of}": true} if row.part_of else {}
        gathers = (Selector((Requirement(f"{GROUP}/{row.includes}", "In", (true,)),)),) if row.includes else ()
        roles.append(Role("", row.name, rules=rules, labels=labels, gathers=gathers))
    return roles


def _built_in_rule(written: Sequence[str], role: str) -> Rule:
    verbs, groups, resources, names = (Words(frozenset(words)) for words in split_rule(written))
    return Rule(verbs, groups, resources, names, role=role)
