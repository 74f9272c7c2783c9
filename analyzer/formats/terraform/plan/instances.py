"""The entries of a plan as the evaluator's instances, so that their attributes follow by the same rules."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from functools import partial

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table
from analyzer.formats.terraform import members, policy_document, schema, values
from analyzer.formats.terraform.bodies import Arguments
from analyzer.formats.terraform.expressions import Scope
from analyzer.formats.terraform.lookups import Lookups
from analyzer.formats.terraform.plan.document import Document, PlanEntry, spelt
from analyzer.formats.terraform.plan.references import References, Referred, ReferredInstance
from analyzer.formats.terraform.providers import ProviderConfig
from analyzer.formats.terraform.resources import Instance
from analyzer.formats.terraform.schema import ProviderRow, ResourceRow
from analyzer.formats.terraform.sources import parse_remote
from analyzer.formats.terraform.summaries.catalog import Summaries
from analyzer.model.diagnostics import Code
from analyzer.model.facts import terraform as facts
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Origin, Symbol
from analyzer.syntax.hcl.nodes import Block, Body

_Values = dict[str, tuple[Span, partial[Tree]]]
_EMPTY = Body({}, ())
_LEAF = frozenset(["constant_value", "references"])


class RevealedRow(Row, frozen=True):
    """An attribute of a provider's resources that reveals one of the provider's arguments."""

    provider: str
    argument: str
    attribute: str
    extract: re.Pattern[str]


class PlansTable(Table, frozen=True):
    file = "terraform_plans"

    identifiers: Globs
    policies: frozenset[str]
    revealed: tuple[RevealedRow, ...]
    as_written: frozenset[str]


class _Given(Arguments):
    """Arguments whose values come from the plan, and not from expressions."""

    def __init__(self, owner: str, span: Span, scope: Scope, given: _Values) -> None:
        super().__init__(owner, Block("", (), _EMPTY, span), scope)
        for name, (at, compute) in given.items():
            self._add(name, at, compute)


class _Spot(Struct, frozen=True):
    """A value of an entry, with its marks. `expressions` may have given it; None means that the plan does not say."""

    entry: PlanEntry
    name: str
    key: str
    value: Tree | None
    unknown: Tree | None
    sensitive: Tree | None
    expressions: list[Tree] | None
    as_written: frozenset[str]

    @property
    def span(self) -> Span:
        return (self.value or self.unknown or self.entry).span

    def part(self, key: str | int) -> _Spot:
        is_index = isinstance(key, int)
        return _Spot(
            entry=self.entry,
            name=f"{self.name}[{key}]" if is_index else f"{self.name}.{key}",
            key=self.key if is_index else str(key),
            value=_member(self.value, key),
            unknown=_member(self.unknown, key),
            sensitive=self.sensitive if _is_true(self.sensitive) else _member(self.sensitive, key),
            expressions=self._expressions_at(key) if isinstance(key, int) else self._expressions_of(key),
            as_written=self.as_written,
        )

    def parts(self) -> dict[str, _Spot]:
        """The attributes that are set. A plan lists the others as null, empty or yet to be computed."""
        keys = (key for tree in (self.value, self.unknown) if isinstance(tree, Mapping) for key in tree.entries)
        found = {key: self.part(key) for key in keys}
        return {key: part for key, part in found.items() if part._is_set()}

    def _is_set(self) -> bool:
        if _is_true(self.unknown):
            return self.expressions != [] or self.key in self.as_written
        if isinstance(self.value, Sequence):
            return bool(self.value.items)
        return isinstance(self.value, Mapping) or (self.value is not None and self.value.value not in (None, ""))

    def _expressions_at(self, index: int) -> list[Tree] | None:
        """The blocks of a set are not in the order in which they were written, so any of them may be the one."""
        runs = [expression.items for expression in self.expressions or () if isinstance(expression, Sequence)]
        if not runs or not isinstance(self.value, Sequence):
            return self.expressions
        if len(self.value.items) > max(map(len, runs)):  # dynamic blocks made the rest
            return None
        return [runs[0][index]] if self.key in self.as_written and len(runs) == 1 else self.expressions

    def _expressions_of(self, key: str) -> list[Tree] | None:
        if not self.expressions:  # a plan does not list dynamic blocks
            return None
        found: list[Tree] = []
        for expression in self.expressions:
            for block in facts.elements(expression):
                if isinstance(block, Mapping) and (inner := block if _is_leaf(block) else block.entries.get(key)):
                    found.append(inner)
        return found


class Instances:
    """The instances of one plan. `name` is the scope of its symbols. Raises `InputError`."""

    def __init__(self, document: Document, name: str, scope: Scope, catalog: Catalog) -> None:
        self._document = document
        self._name = name
        self._scope = scope
        self._schema = catalog.view(schema.build)
        self._summaries = catalog.view(Summaries)
        self._table = catalog.read(PlansTable)
        self._references = References(document)
        self._lookups = Lookups(scope.cells, self._managed)
        self._configured: dict[tuple[str, tuple[tuple[str, str], ...]], ProviderConfig] = {}
        self._usual = self._usually_revealed()
        self.all = {entry: self._instance(entry) for entry in document.entries}

    def _managed(self, kind: str) -> list[Instance]:
        return [instance for entry, instance in self.all.items() if entry.type == kind and not entry.is_data]

    def _instance(self, entry: PlanEntry) -> Instance:
        row = (self._schema.data if entry.is_data else self._schema.resources).get(entry.type) or ResourceRow()
        whole = _Spot(
            entry=entry,
            name=entry.address,
            key="",
            value=entry.values,
            unknown=entry.unknown,
            sensitive=entry.sensitive,
            expressions=self._written(entry),
            as_written=self._table.as_written,
        )
        given = {}
        for name, spot in whole.parts().items():
            is_computed = name in ("id", "arn", *row.computed, *row.unique, *policy_document.ATTRIBUTES)
            if not (is_computed and _is_true(spot.unknown) and spot.expressions is None):
                # The catalog knows better than the provider's schema when such an attribute is a secret.
                spot = replace(spot, sensitive=None) if name in row.secret else spot
                given[name] = entry.values.keys.get(name, spot.span), partial(self._value, spot)
        provider = self._provider(entry)
        return Instance(
            scope=self._name,
            address=entry.address,
            other_names=self._call_names(entry),
            module=spelt(entry.module),
            block=Block("data" if entry.is_data else "resource", (entry.type, entry.name.name), _EMPTY, entry.span),
            arguments=_Given(entry.address, entry.span, self._scope, given),
            row=row,
            provider=lambda: provider,
            assumption=None,
            find=self._lookups.find,
            first_alike=self._lookups.first_alike,
        )

    def _written(self, entry: PlanEntry) -> list[Tree] | None:
        """The expressions of its block, as a run of one block."""
        block = self._references.block(entry)
        if block is None:
            return None
        written = block.entries.get("expressions")
        return [Sequence([written] if isinstance(written, Mapping) and written.entries else [], block.span)]

    def _call_names(self, entry: PlanEntry) -> tuple[str, ...]:
        """The main resource of a module that has a summary answers to the call's address here too."""
        call = self._references.call(entry.module)
        remote = parse_remote(facts.literal(facts.get(call, "source")) or "")
        summary = self._summaries.find(remote.package, remote.folder, None, _EMPTY)
        is_main = summary and not entry.is_data and f"{entry.type}.{entry.name.name}" in summary.row.main
        return (spelt(entry.module),) if is_main else ()

    def _value(self, spot: _Spot) -> Tree:
        if _is_true(spot.unknown):
            return self._unknown(spot)
        if isinstance(spot.value, Sequence):
            return Sequence([self._value(spot.part(index)) for index in range(len(spot.value.items))], spot.span)
        if isinstance(spot.value, Mapping):
            parts = spot.parts()
            keys = {key: spot.value.keys.get(key, part.span) for key, part in parts.items()}
            return Mapping({key: self._value(part) for key, part in parts.items()}, keys, spot.span)
        return _scalar(spot, spot.value or Scalar(None, spot.span))

    def _unknown(self, spot: _Spot) -> Tree:
        referred = self._references.of(spot.expressions or (), spot.entry)
        found = [self._attribute(target, spot.span) for target in referred.targets]
        if len(found) == 1 and self._is_copy(spot, referred):
            return values.placed(found[0], spot.span)
        if spot.key in self._table.policies:
            message = f"the plan does not hold the `{spot.key}` of `{spot.entry.address}`, which is known after apply"
            self._scope.cells.diagnostics.blind_spot(
                Code.UNKNOWN_VALUE, f"{message}; scan its configuration instead", spot.span
            )
        found += [self._variable(name, spot.span) for name in referred.variables]
        symbol = Symbol(f"{self._name}:{spot.name}", spot.name)
        origins = facts.origins(Sequence(found, spot.span))
        if _is_true(spot.sensitive) and not any(origin.secret for origin in origins):
            origins |= {Origin(spot.name, (symbol,), spot.span, secret=True)}
        return values.symbolic(symbol, spot.span, origins)

    def _is_copy(self, spot: _Spot, referred: Referred) -> bool:
        (target,) = referred.targets
        if referred.is_partial or not target.path:
            return False
        if target.entry.type == policy_document.TYPE:
            return target.path[0].name in policy_document.ATTRIBUTES and not referred.variables
        # A resource's own name is often a fixed word and a generated suffix.
        return bool(self._table.identifiers.match(spot.key)) and spot.key != self.all[spot.entry].row.name

    def _attribute(self, target: ReferredInstance, span: Span) -> Tree:
        value: Tree = self.all[target.entry].value
        keys = [key for step in target.path for key in (step.name, step.key.strip('[]"')) if key]
        try:
            for key in keys:
                value = values.certain(members.member(value, Scalar(key, span), span))
        except values.Invalid:  # what a provider adds to a block is not among its arguments
            whole = self.all[target.entry].value
            return values.child(whole, "".join(f".{step.name}{step.key}" for step in target.path), span)
        return value

    def _variable(self, name: str, span: Span) -> Tree:
        value = facts.get(self._document.variables, name, "value") or Scalar(None, span)
        declared = facts.get(self._document.configuration, "root_module", "variables", name, "sensitive")

        def mark(scalar: Scalar, path: str) -> Tree:
            text = facts.text(scalar)
            origins = [Origin(f"var.{name}{path}", text.pieces, scalar.span, secret=True)] if text else []
            return values.reorigin(scalar, origins)

        return values.map_scalars(value, mark) if _is_true(declared) else value

    def _provider_key(self, entry: PlanEntry) -> str:
        return facts.literal(facts.get(self._references.block(entry), "provider_config_key")) or entry.provider

    def _revealed(self, entry: PlanEntry) -> dict[str, str]:
        """The arguments of its provider that an entry's attributes reveal."""
        arguments = {}
        for row in self._table.revealed:
            if row.provider == entry.provider:
                text = facts.literal(entry.values.entries.get(row.attribute)) or ""
                if match := row.extract.search(text):
                    arguments[row.argument] = match[1]
        return arguments

    def _usually_revealed(self) -> dict[str, dict[str, str]]:
        counts: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for entry in self._document.entries:
            counts[self._provider_key(entry)].update(self._revealed(entry).items())
        return {key: dict(pair for pair, _ in reversed(counter.most_common())) for key, counter in counts.items()}

    def _provider(self, entry: PlanEntry) -> ProviderConfig:
        """A state does not tell a provider's configurations apart, but what its resources reveal does."""
        key = self._provider_key(entry)
        revealed = self._usual[key] | ({} if entry.is_data else self._revealed(entry))
        identity = key, tuple(revealed.items())
        if identity not in self._configured:
            declared = facts.get(self._document.configuration, "provider_config", key)
            span = (declared or self._document).span
            written = {str(name): value for name, value in facts.entries(facts.get(declared, "expressions"))}
            given: _Values = {name: (span, partial(values.from_plain, value, span)) for name, value in revealed.items()}
            given |= {
                name: (value.span, partial(self._setting, f"{key}.{name}", value)) for name, value in written.items()
            }
            address, alias = f"provider.{key}", facts.literal(facts.get(declared, "alias"))
            row = self._schema.providers.get(entry.provider) or ProviderRow()
            arguments = _Given(address, span, self._scope, given)
            self._configured[identity] = ProviderConfig(
                scope=self._name,
                address=address,
                name=entry.provider,
                alias=alias,
                row=row,
                arguments=arguments,
                siblings=[],
            )
        return self._configured[identity]

    def _setting(self, name: str, expression: Tree) -> Tree:
        """A plan holds no values for providers: only constants, and the variables that they refer to."""
        if isinstance(expression, Sequence):
            return Sequence([self._setting(name, part) for part in expression.items], expression.span)
        if isinstance(expression, Mapping) and not _is_leaf(expression):
            entries = {key: self._setting(f"{name}.{key}", part) for key, part in expression.entries.items()}
            return replace(expression, entries=entries)
        if constant := facts.get(expression, "constant_value"):
            return constant
        referred = self._references.of([expression])
        if len(referred.variables) == 1 and not referred.targets and not referred.is_partial:
            return self._variable(next(iter(referred.variables)), expression.span)
        return values.symbolic(Symbol(f"{self._name}:provider.{name}", name), expression.span)


def _scalar(spot: _Spot, value: Scalar) -> Scalar:
    if _is_true(spot.sensitive) and (text := facts.text(value)) and text.pieces:
        return values.reorigin(value, [Origin(spot.name, text.pieces, spot.span, secret=True)])
    return value


def _is_true(mark: Tree | None) -> bool:
    return isinstance(mark, Scalar) and mark.value is True


def _is_leaf(expression: Mapping) -> bool:
    return expression.entries.keys() <= _LEAF


def _member(tree: Tree | None, key: str | int) -> Tree | None:
    if isinstance(key, int):
        return tree.items[key] if isinstance(tree, Sequence) and key < len(tree.items) else None
    return tree.entries.get(key) if isinstance(tree, Mapping) else None
