"""What an expression in a plan's `configuration` refers to, followed through variables and outputs to resources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct, field

from analyzer.formats.terraform.plan.document import Document, Path, PlanEntry, Step, mapping, objects, steps
from analyzer.model.facts import terraform as facts
from analyzer.model.tree import Mapping, Sequence, Tree

_Place = tuple[Path, bool, str, str]  # the module, whether it is a data source, the type and the name
_OWN_KEY = ("count.index", "each.key", "each.value")


class ReferredInstance(NamedTuple):
    """An instance that an expression refers to.

    `path` is the attribute and what is taken from it. It is empty where the plan does not tell.
    """

    entry: PlanEntry
    path: tuple[Step, ...]


class Referred(Struct):
    """All that some expressions refer to.

    `variables` are the root's. `is_partial` means that it refers to more, such as a local, which plans leave out.
    """

    targets: dict[ReferredInstance, None] = field(default_factory=dict)
    variables: dict[str, None] = field(default_factory=dict)
    is_partial: bool = False


class _Use(NamedTuple):
    """An expression, with the instance and the block that it stands in."""

    expression: Tree
    module: Path
    key: str
    block: Mapping | None


class References:
    """Follows the references in a plan's configuration. Raises `InputError` if that has the wrong shape."""

    def __init__(self, document: Document) -> None:
        self._instances: defaultdict[_Place, dict[str, PlanEntry]] = defaultdict(dict)
        self._keys: defaultdict[tuple[Path, str], dict[str, None]] = defaultdict(dict)
        for entry in document.entries:
            self._instances[entry.module, entry.is_data, entry.type, entry.name.name][entry.name.key] = entry
            for depth, step in enumerate(entry.module):
                self._keys[entry.module[:depth], step.name][step.key] = None
        self._blocks: dict[tuple[tuple[str, ...], str], Mapping] = {}
        self._calls: dict[tuple[str, ...], Mapping] = {}
        modules: list[tuple[tuple[str, ...], Mapping]] = [((), mapping(document.configuration, "root_module"))]
        for names, module in modules:
            for block in objects(module, "resources"):
                self._blocks[names, facts.literal(block.entries.get("address")) or ""] = block
            for name in mapping(module, "module_calls").entries:
                self._calls[*names, name] = mapping(module, "module_calls", name)
                modules.append(((*names, name), mapping(self._calls[*names, name], "module")))

    def block(self, entry: PlanEntry) -> Mapping | None:
        address = f"{'data.' if entry.is_data else ''}{entry.type}.{entry.name.name}"
        return self._blocks.get((tuple(step.name for step in entry.module), address))

    def call(self, module: Path) -> Mapping | None:
        return self._calls.get(tuple(step.name for step in module))

    def of(self, expressions: Iterable[Tree], entry: PlanEntry | None = None) -> Referred:
        """What some expressions of a resource refer to; with no resource, of a block in the root module."""
        module, key, block = (entry.module, entry.name.key, self.block(entry)) if entry else ((), "", None)
        found = Referred()
        uses = [_Use(expression, module, key, block) for expression in expressions]
        seen = set(uses)
        for use in uses:
            written = _written(use.expression)
            own_key = use.key if any(text.startswith(_OWN_KEY) for text in written) else ""
            for reference in written:
                further = [
                    next_use for next_use in self._follow(steps(reference), use, own_key, found) if next_use not in seen
                ]
                seen.update(further)
                uses += further
        return found

    def _follow(self, words: list[Step], use: _Use, own_key: str, found: Referred) -> Iterator[_Use]:
        kind = words[0].name if len(words) > 1 else "local"
        if kind == "local":
            found.is_partial = True
        elif kind == "var" and use.module:
            call = self.call(use.module)
            if given := facts.get(call, "expressions", words[1].name):
                yield _Use(given, use.module[:-1], use.module[-1].key, call)
        elif kind == "var":
            found.variables[words[1].name] = None
        elif kind == "module":
            yield from self._outputs(words, use.module, own_key)
        elif kind == "each":
            if words[1].name == "value" and (collection := facts.get(use.block, "for_each_expression")):
                yield use._replace(expression=collection, key="")
        elif kind != "count":
            targets = self._targets(words, use.module, own_key)
            found.targets |= dict.fromkeys(targets)
            found.is_partial |= not targets

    def _targets(self, words: list[Step], module: Path, own_key: str) -> list[ReferredInstance]:
        """The instances that a reference to a resource or data source means."""
        is_data = words[0].name == "data" and len(words) > 2
        kind, name, *path = words[1:] if is_data else words
        instances = self._instances.get((module, is_data, kind.name, name.name), {})
        return [ReferredInstance(instances[key], tuple(path)) for key in _meant(instances, name.key, own_key)]

    def _outputs(self, words: list[Step], caller: Path, own_key: str) -> Iterator[_Use]:
        name, key = words[1]
        for instance_key in _meant(self._keys.get((caller, name), {key: None}), key, own_key):
            module = (*caller, Step(name, instance_key))
            for output, body in facts.entries(facts.get(self.call(module), "module", "outputs")):
                if (len(words) == 2 or output.literal == words[2].name) and (value := facts.get(body, "expression")):
                    yield _Use(value, module, "", None)


def _meant(keys: Iterable[str], written: str, own: str) -> list[str]:
    """Beside `count.index` or `each`, a bare reference means the instance with the same key, if there is one."""
    return [key for key in keys if key == (written or own)] or ([] if written else list(keys))


def _written(expression: Tree) -> list[str]:
    """A plan follows each reference with its beginnings: `a.b[0].id`, `a.b[0]`, `a.b`. Those are left out."""
    listed = expression.entries.get("references") if isinstance(expression, Mapping) else None
    all_of = [facts.literal(reference) or "" for reference in listed.items] if isinstance(listed, Sequence) else []
    pairs = zip(all_of, ["", *all_of], strict=False)
    return [reference for reference, before in pairs if not before.startswith((reference + ".", reference + "["))]
