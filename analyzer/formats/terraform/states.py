"""Whose state a `terraform_remote_state` reads. No state is ever fetched: the other root is evaluated instead."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from functools import partial

from analyzer.catalog import Catalog
from analyzer.files.workspace import folder_of
from analyzer.formats.terraform import choices, members, values
from analyzer.formats.terraform.evaluation import Evaluation
from analyzer.formats.terraform.functions.files import locate
from analyzer.formats.terraform.resources import Instance
from analyzer.formats.terraform.schema import CoreTable
from analyzer.formats.terraform.values import Invalid, Lazy, NotKnown
from analyzer.model.assumptions import assume
from analyzer.model.diagnostics import Code
from analyzer.model.facts import terraform as facts
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Scalar, Tree
from analyzer.model.values import SymbolicString, Tristate

_Address = tuple[str, tuple[SymbolicString | None, ...]]  # a backend, and what says where in it a state is


class States:
    """Answers the data sources that read a state, with the outputs of the root that writes it."""

    def __init__(self, roots: Sequence[Evaluation], catalog: Catalog) -> None:
        table = catalog.read(CoreTable)
        self.readers = table.state_readers
        self._backends = table.backends
        self._roots = roots
        self._by_name: dict[str | None, list[tuple[Evaluation, _Address]]] | None = None

    def answer(self, reader: Evaluation, source: Instance, attribute: str) -> Tree | None:
        if source.type not in self.readers or attribute not in self.readers[source.type].attributes:
            return None
        span, diagnostics = source.arguments.span, reader.cells.diagnostics
        name = f"data.{'.'.join(source.block.labels)}"
        found, is_sure = self.writers(reader, source)
        if not found:
            message = f"no scanned root has the backend that `{name}` reads, so its outputs are taken as unknown"
            diagnostics.blind_spot(Code.MISSING_REFERENCE, f"{message}; scan that root too", span)
            return None
        if not is_sure and not found[1:]:
            diagnostics.note(Code.ASSUMED, f"`{name}` is taken to read the state of `{found[0].target.folder}`", span)
        options = [
            facts.assuming(
                _with_defaults(writer.outputs(span), source.arguments.get("defaults")),
                assume(f"`{name}` reads the state of `{writer.target.name}`"),
            )
            for writer in found
        ]
        return choices.choose(options, [], span)

    def writers(self, reader: Evaluation, source: Instance) -> tuple[list[Evaluation], bool]:
        """The roots whose state this may be, and whether their backends surely match."""
        wanted = self._wanted(reader, source)
        if wanted is None:
            return [], False
        sure, maybe = self._matching(wanted)
        found = sure or [root for root in maybe if root.target.folder != reader.target.folder]
        environment = facts.literal(source.arguments.get("workspace")) or _environment(reader)
        return [root for root in found if _environment(root) == environment] or found, bool(sure)

    def _matching(self, wanted: _Address) -> tuple[list[Evaluation], list[Evaluation]]:
        """The roots whose state surely is at an address, and those whose state may be."""
        index, wanted_name = self._index(), _name(wanted)
        names = list(index) if wanted_name is None else [wanted_name, None]
        verdicts = {root: _same(wanted, own) for name in names for root, own in index.get(name, ())}
        sure = [root for root, verdict in verdicts.items() if verdict is Tristate.YES]
        maybe = [root for root, verdict in verdicts.items() if verdict is Tristate.MAYBE]
        return sure, maybe

    def _wanted(self, reader: Evaluation, source: Instance) -> _Address | None:
        if kind := self.readers[source.type].backend:
            return kind, tuple(facts.text(source.arguments.get(key)) for key in ("organization", "workspace"))
        kind = facts.literal(source.arguments.get("backend")) or ""
        return self._spelt(reader, kind, source.arguments.get("config"))

    def _index(self) -> dict[str | None, list[tuple[Evaluation, _Address]]]:
        """The roots by the name of their state, or under None if that is not known."""
        if self._by_name is None:
            found: dict[str | None, list[tuple[Evaluation, _Address]]] = {}
            for root in self._roots:
                if address := root.cells.entered(partial(self._address, root)):
                    found.setdefault(_name(address), []).append((root, address))
            self._by_name = found
        return self._by_name

    def _address(self, root: Evaluation) -> _Address | None:
        return self._spelt(root, *(root.backend() or ("local", None)))

    def _spelt(self, root: Evaluation, kind: str, config: Tree | None) -> _Address | None:
        kind = "remote" if kind == "cloud" else kind
        if kind == "local":
            path = facts.get(config, "path") or Scalar("terraform.tfstate", Span(root.target.folder))
            try:
                place = locate(replace(root.module.run.files, folder=root.target.folder), path)
            except (NotKnown, Invalid):
                return None
            return kind, (facts.text(path) if place is None else SymbolicString.of(place),)
        keys = self._backends.get(kind)
        return (kind, tuple(_trimmed(facts.get(config, *key.split("."))) for key in keys)) if keys else None


def _name(address: _Address) -> str | None:
    last = address[1][-1]
    return last.literal if last else None


def _trimmed(value: Tree | None) -> SymbolicString | None:
    known = facts.literal(value)
    return SymbolicString.of(posixpath.normpath(known).strip("/")) if known else facts.text(value)


def _same(wanted: _Address, own: _Address) -> Tristate:
    """A backend may leave its bucket to `terraform init`. One that leaves the state's name too could be any."""
    if wanted[0] != own[0] or _is_blank(wanted[1][-1]) or _is_blank(own[1][-1]):
        return Tristate.NO
    return Tristate.all(map(_same_part, wanted[1], own[1]))


def _same_part(wanted: SymbolicString | None, own: SymbolicString | None) -> Tristate:
    if wanted and own:
        return wanted.equals(own)
    return Tristate.YES if wanted == own else Tristate.MAYBE


def _is_blank(text: SymbolicString | None) -> bool:
    return text is None or len(text.symbols) == len(text.pieces)


def _environment(root: Evaluation) -> str:
    """`prod`, for `envs/prod.tfvars` and for `prod/terraform.tfvars`."""
    path = root.target.environment.name
    name = posixpath.basename(path).partition(".")[0]
    return posixpath.basename(folder_of(path)) if name == "terraform" else name


def _with_defaults(outputs: Tree, defaults: Tree | None) -> Tree:
    if defaults is None or not isinstance(outputs, Lazy):
        return outputs

    def member(name: str) -> Tree:
        try:
            return outputs.member(name)
        except Invalid:
            return values.certain(members.member(defaults, Scalar(name, outputs.span), outputs.span))

    return replace(outputs, member=member)
