"""One Terragrunt file as a unit sees it: its locals, what it includes, and what the two give when merged."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

from msgspec import Struct, field

from analyzer.files.workspace import Workspace, folder_of, join
from analyzer.formats.terraform import choices, unparsed, values
from analyzer.formats.terraform.bodies import Arguments, value_cell
from analyzer.formats.terraform.cells import Cell, Cells
from analyzer.formats.terraform.expressions import Scope, call_function, evaluate, shown_reference
from analyzer.formats.terraform.functions.documents import encode_json
from analyzer.formats.terraform.functions.files import locate
from analyzer.formats.terraform.functions.registry import Files
from analyzer.formats.terraform.terragrunt.functions import UNIT_FILE, Functions, deep_merged, unit_folder
from analyzer.formats.terraform.values import Invalid, Lazy, NotKnown
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.facts import terraform as facts
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Tree
from analyzer.model.values import Symbol, SymbolicString
from analyzer.syntax.hcl import native
from analyzer.syntax.hcl.nodes import Block, Body

T = TypeVar("T")
_AUTOINCLUDE = "terragrunt.autoinclude.hcl"


class UnitReading(Struct, eq=False):
    """What the files of one unit share. `outputs` gives those of the unit in a folder, if there is one."""

    workspace: Workspace
    unit: str
    cells: Cells
    bodies: dict[str, Body]
    outputs: Callable[[str, Span], Tree | None]
    account: Callable[[], SymbolicString]
    paths: dict[str, None] = field(default_factory=dict)
    _files: dict[str, TerragruntFile] = field(default_factory=dict)

    def body(self, path: str) -> Body:
        self.paths[path] = None
        if path not in self.bodies:
            self.bodies[path] = Body({}, ())
            try:
                self.bodies[path] = native.parse(self.workspace.text(path), path)
            except InputError as error:
                unparsed.report(self.workspace, error)
        return self.bodies[path]

    def file(self, path: str) -> TerragruntFile:
        if path not in self._files:
            self._files[path] = TerragruntFile(self, path)
        return self._files[path]

    def contents(self, path: str, as_variables: bool) -> Tree:
        file = self.file(path)
        if not as_variables:
            return file.value
        return encode_json(file.arguments(Block("", (), file.body, Span(path))).all(), Span(path))


class TerragruntFile:
    """One Terragrunt file, evaluated for one unit.

    `child` is the file that includes this one, whose folder its functions speak of.
    """

    def __init__(self, reading: UnitReading, path: str, child: TerragruntFile | None = None) -> None:
        self.reading = reading
        self.path = path
        self.body = reading.body(path)
        self.child = child
        self.top: TerragruntFile = child.top if child else self
        self.depth: int = child.depth + 1 if child else 0
        self._cells: dict[str, Cell[Any]] = {}
        self._arguments: dict[Span, Arguments] = {}
        own = Functions(
            folder=folder_of(self.top.path),
            unit=reading.unit,
            included=self._included_folder,
            read=reading.contents,
            account=reading.account,
        )
        files = Files(reading.workspace, folder_of(path), {}, own=own.call)
        self.scope = Scope(self, reading.cells, files, lambda span: span)

    def resolve(self, names: list[str], span: Span) -> tuple[Tree, int]:
        kind, name = names[0], names[1] if names[1:] else ""
        if kind == "local":
            return (self._local(name), 2) if name else (self._member("locals"), 1)
        if kind == "dependency" and name:
            return self.top.dependency(name), 2
        if kind == "include" and (exposed := self._exposed(name)):
            return exposed
        if kind == "feature" and (default := self.top.setting("feature", "default", name)):
            return Mapping({"value": default}, {"value": default.span}, span), 2
        if kind == "values":  # a stack writes these when it generates the unit
            return values.symbolic(Symbol(f"{self.reading.unit}:values", "values"), span), 1
        raise Invalid(f"{shown_reference('.'.join(names[:2]))} is not declared")

    def _exposed(self, label: str) -> tuple[Tree, int] | None:
        """What `include.LABEL` resolves to. An include without a label is `include` itself."""
        files = {name: file for name, file, _ in self.includes()}
        if label in files:
            return files[label].value, 2
        return (files[""].value, 1) if "" in files else None

    @property
    def value(self) -> Lazy:
        """What `read_terragrunt_config` and an exposed include give."""
        return self._lazy(self.path, self._member, lambda: ["locals", "inputs"])

    def includes(self) -> list[tuple[str, TerragruntFile, str]]:
        """The label, file and merge strategy of each `include` block."""
        found = []
        for block in self.body.of_type("include"):
            label = "".join(block.labels)
            if file := self._once(f"include.{label}", block.span, partial(self._include, block), lambda: None):
                found.append((label, file, facts.literal(self.arguments(block).get("merge_strategy")) or "shallow"))
        return found

    @cached_property
    def _autoincludes(self) -> list[TerragruntFile]:
        """The file that Terragrunt merges into a unit unasked, if it is there. Unlike an include, it wins."""
        folder = folder_of(self.path)
        path = join(folder, _AUTOINCLUDE)
        is_unit = self.child is None and self.path == join(folder, UNIT_FILE)
        if is_unit and path and self.reading.workspace.tree.is_file(path):
            return [TerragruntFile(self.reading, path, self)]
        return []

    def blocks(self, kind: str) -> list[tuple[TerragruntFile, Block]]:
        """The blocks of a type in the included files, in this one, and in its autoinclude. The last one wins."""
        merged = [file for _, file, strategy in self.includes() if strategy != "no_merge"]
        included = [pair for file in merged for pair in file.blocks(kind)]
        return included + [(file, block) for file in (self, *self._autoincludes) for block in file.body.of_type(kind)]

    def setting(self, kind: str, name: str, *labels: str) -> Tree | None:
        for file, block in reversed(self.blocks(kind)):
            if block.labels == labels and (value := file.arguments(block).get(name)):
                return value
        return None

    def attribute(self, name: str) -> Tree | None:
        """A top-level argument: its autoinclude's, its own, or else an included one."""
        own = (file._own(name) for file in (*self._autoincludes, self))
        merged = (file.attribute(name) for _, file, how in reversed(self.includes()) if how != "no_merge")
        return next(filter(None, own), None) or next(filter(None, merged), None)

    def inputs(self) -> Mapping:
        def merge() -> Tree:
            found = self._own("inputs") or Mapping({}, {}, Span(self.path))
            for _, file, strategy in reversed(self.includes()):
                if strategy == "deep":
                    found = deep_merged([file.inputs(), choices.as_map(found)])
                elif strategy != "no_merge":
                    found = call_function("merge", [file.inputs(), found], self.scope, found.span)
            for file in self._autoincludes:
                found = call_function("merge", [found, file.inputs()], self.scope, found.span)
            return choices.as_map(found)

        return choices.as_map(self._value("merged inputs", Span(self.path), merge))

    def dependencies(self) -> dict[str, str | None]:
        """The folder of each dependency, if it is known and in the repository."""
        names = dict.fromkeys("".join(block.labels) for _, block in self.blocks("dependency"))
        return {name: self._dependency_folder(name) for name in names}

    def dependency(self, name: str) -> Tree:
        blocks = [block for _, block in self.blocks("dependency") if block.labels == (name,)]
        if not blocks:
            raise Invalid(f"`dependency.{name}` is not declared")
        span, label = blocks[-1].span, f"dependency.{name}"

        def outputs() -> Tree:
            # Mock outputs are for a plan before the first apply, unless the real ones are never asked for.
            flags = [facts.literal(self.setting("dependency", key, name)) for key in ("skip_outputs", "enabled")]
            if flags[0] == "true" or flags[1] == "false":
                return self.setting("dependency", "mock_outputs", name) or Mapping({}, {}, span)
            folder = self._dependency_folder(name)
            if folder and (found := self.reading.outputs(folder, span)):
                return found
            message = f"the Terragrunt unit of `{label}` is not here, so its outputs are taken as unknown"
            self.reading.workspace.diagnostics.blind_spot(Code.MISSING_REFERENCE, message, span)
            return values.symbolic(Symbol(f"{folder or span}:outputs", f"{label}.outputs"), span)

        def member(key: str) -> Tree:
            if key == "outputs":
                return self._value(f"{label}.outputs", span, outputs)
            return self.setting("dependency", key, name) or values.symbolic(Symbol(f"{span}:{key}", label), span)

        return self._lazy(label, member, lambda: ["outputs"])

    def arguments(self, block: Block) -> Arguments:
        if block.span not in self._arguments:
            self._arguments[block.span] = Arguments(".".join([block.type, *block.labels]), block, self.scope)
        return self._arguments[block.span]

    def place(self, path: Tree | None) -> str | None:
        """Where a path leads in the repository. A relative one starts at the including file."""
        try:
            return locate(replace(self.scope.files, folder=folder_of(self.top.path)), path) if path else None
        except (NotKnown, Invalid):
            return None

    def _dependency_folder(self, name: str) -> str | None:
        path = self.place(self.setting("dependency", "config_path", name))
        return path and unit_folder(path)

    def _include(self, block: Block) -> TerragruntFile | None:
        path, diagnostics = self.place(self.arguments(block).get("path")), self.reading.workspace.diagnostics
        if path is None or not self.reading.workspace.tree.is_file(path):
            diagnostics.blind_spot(
                Code.MISSING_FILE, "the file that this includes is not here, so what it sets is left out", block.span
            )
        elif self.depth or path == self.path:
            diagnostics.error("invalid Terragrunt: an included file cannot include another", block.span)
        else:
            return TerragruntFile(self.reading, path, self)
        return None

    def _included_folder(self, label: str | None) -> str:
        if self.child:
            return folder_of(self.path)
        found = (file.path for name, file, _ in self.includes() if label in (None, name))
        return folder_of(next(found, self.path))

    def _local(self, name: str) -> Tree:
        for block in self.body.of_type("locals"):
            if local := block.body.attributes.get(name):
                return self._value(f"local.{name}", local.span, partial(evaluate, local.value, self.scope))
        raise Invalid(f"`local.{name}` is not declared")

    def _own(self, name: str) -> Tree | None:
        given = self.body.attributes.get(name)
        return self._value(name, given.span, partial(evaluate, given.value, self.scope)) if given else None

    def _member(self, name: str) -> Tree:
        if name == "inputs":
            return self.inputs()
        if name == "locals":
            names = [name for block in self.body.of_type("locals") for name in block.body.attributes]
            return self._lazy("locals", self._local, lambda: names)
        if name == "dependency":
            return self._lazy(name, self.top.dependency, lambda: list(self.dependencies()))
        if found := self.blocks(name):
            return self._by_label(found)
        if value := self.attribute(name):
            return value
        raise Invalid(f"`{self.path}` has no `{name}`")

    def _by_label(self, blocks: list[tuple[TerragruntFile, Block]]) -> Tree:
        """The arguments of some blocks, by label. A block without one is its arguments."""
        whole: dict[str, Tree] = {"".join(block.labels): file.arguments(block).all() for file, block in blocks}
        return whole.get("") or Mapping(whole, {label: value.span for label, value in whole.items()}, Span(self.path))

    def _lazy(self, name: str, member: Callable[[str], Tree], names: Callable[[], list[str]]) -> Lazy:
        span = Span(self.path)

        def members() -> Mapping:
            entries = {key: member(key) for key in names()}
            return Mapping(entries, {key: value.span for key, value in entries.items()}, span)

        return Lazy(
            SymbolicString((Symbol(f"{self.reading.unit}:{self.path}:{name}", name),)),
            span,
            member=member,
            members=members,
        )

    def _value(self, name: str, span: Span, compute: Callable[[], Tree]) -> Tree:
        found: Tree = self.reading.cells.get(self._cells.setdefault(name, value_cell(name, span, partial(compute))))
        return found

    def _once(self, name: str, span: Span, compute: Callable[[], T], fallback: Callable[[], T]) -> T:
        found: T = self.reading.cells.get(self._cells.setdefault(name, Cell(name, span, compute, fallback)))
        return found
