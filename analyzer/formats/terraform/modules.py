"""One instance of a module: what its names refer to, and the resources and modules that it makes."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from msgspec import Struct, field

from analyzer.formats.terraform import budget, repetition, values, variables
from analyzer.formats.terraform.bodies import Arguments, value_cell
from analyzer.formats.terraform.cells import Cell, Cells
from analyzer.formats.terraform.configuration import dotted_name
from analyzer.formats.terraform.expressions import Scope, evaluate, shown_reference
from analyzer.formats.terraform.functions.files import absolute
from analyzer.formats.terraform.functions.registry import Files
from analyzer.formats.terraform.lookups import Lookups
from analyzer.formats.terraform.providers import ProviderConfig, RootAccount
from analyzer.formats.terraform.repetition import Repeat
from analyzer.formats.terraform.resources import Instance
from analyzer.formats.terraform.schema import ProviderRow, ResourceRow, Schema
from analyzer.formats.terraform.sources import ModuleSource, NotHere, Sources, is_local, parse_remote
from analyzer.formats.terraform.values import Invalid, Lazy
from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.diagnostics import Code
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Reference
from analyzer.model.spans import Link, Span
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import Origin, Symbol, SymbolicString
from analyzer.syntax import limits
from analyzer.syntax.hcl import nodes
from analyzer.syntax.hcl.nodes import Attribute, Block

T = TypeVar("T")
RESOURCE_KINDS = ("resource", "data", "ephemeral")
_OF_RESOURCES = frozenset(["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"])
_OF_CALLS = frozenset(["count", "for_each", "providers", "depends_on", "lifecycle", "source", "version"])
_OF_PROVIDERS = frozenset(["alias", "for_each", "version"])


class RootContext(Struct, eq=False):
    """What the modules of one root share. `inputs` are the entries of its variable files, and `passed` gives
    those of Terragrunt. `answer` gives the attributes of a data source that follow from other files."""

    scope: str
    sources: Sources
    schema: Schema
    cells: Cells
    files: Files
    inputs: dict[str, Attribute]
    lookups: Lookups
    account: RootAccount
    passed: Callable[[str], Tree | None]
    answer: Callable[[Instance, str], Tree | None]
    providers: list[ProviderConfig] = field(default_factory=list)
    instances: int = 0


class CallInstance(Struct, eq=False, dict=True):
    """One instance of a module block. Where the module's files are not here, it has no `module`."""

    address: str
    other_address: str
    source: str
    block: Block
    arguments: Arguments
    assumption: Assumption | None
    caller: Module
    module: Module | None = None

    @cached_property
    def value(self) -> Tree:
        symbol = Symbol(f"{self.caller.run.scope}:{self.address}", self.address)
        return Lazy(SymbolicString((symbol,)), self.arguments.span, member=self._output, members=self._outputs)

    def passed_provider(self, name: str) -> ProviderConfig:
        """The caller's configuration that the module knows by a name."""
        passed = self.block.body.value("providers")
        if isinstance(passed, nodes.Object):
            for inner, outer in passed.items:
                if dotted_name(inner) == name:
                    return self.caller.provider_of(outer, name, self.arguments.scope)
        return self.caller.provider(name)

    def _output(self, name: str) -> Tree:
        if self.module and (name in self.module.blocks["output"] or not self.module.may_lack_names):
            return self.module.output(name)
        shown = f"{self.address}.{name}"
        symbol = Symbol(f"{self.caller.run.scope}:{shown}", shown)
        reference = Reference(shown, (), address=self.address, type="module", attribute=name)
        return values.symbolic(symbol, self.arguments.span, [reference, Origin(shown, (symbol,), self.arguments.span)])

    def _outputs(self) -> Mapping:
        span, module = self.arguments.span, self.module
        entries = {name: module.output(name) for name in module.blocks["output"]} if module else {}
        rest = self.value if isinstance(self.value, Scalar) and (not module or module.may_lack_names) else None
        return facts.PartialMapping(entries, dict.fromkeys(entries, span), span, rest=rest)


class Module:
    """One instance of a module. It resolves names, and expands blocks into instances when they are first needed."""

    def __init__(
        self,
        run: RootContext,
        source: ModuleSource,
        call: CallInstance | None = None,
        names: dict[str, Tree] | None = None,
    ) -> None:
        self.run = run
        self.source = source
        self.call = call
        self.blocks = source.configuration.blocks
        self.prefix = f"{call.address}." if call else ""
        self.callers: tuple[Module, ...] = (*call.caller.callers, call.caller) if call else ()
        # A summary leaves out the outputs that do not matter to a path.
        self.may_lack_names = source.configuration.is_partial or source.remote is not None
        self.scope = Scope(module=self, cells=run.cells, files=run.files, place=self._placer(), names=names or {})
        self._cells: dict[tuple[str, str], Cell[Any]] = {}
        self._providers: dict[str, ProviderConfig] = {}

    def _placer(self) -> Callable[[Span], Span]:
        if self.call is None:
            return lambda span: span
        at = self.call.arguments.span
        if self.source.is_foreign:
            return lambda _: at
        chain = (Link("called at", at._replace(chain=())), *at.chain)
        return lambda span: Span(span.file, span.line, span.column, span.end_line, span.end_column, chain)

    def _once(self, key: tuple[str, str], make: Callable[[], Cell[T]]) -> T:
        if key not in self._cells:
            self._cells[key] = make()
        value: T = self.run.cells.get(self._cells[key])
        return value

    def _value(self, kind: str, name: str, span: Span, compute: partial[Tree]) -> Tree:
        return self._once((kind, name), lambda: value_cell(self.prefix + name, self.scope.place(span), compute))

    def resolve(self, names: list[str], span: Span) -> tuple[Tree, int]:
        taken = 3 if names[0] in RESOURCE_KINDS else 2
        name = ".".join(names[:taken])
        if len(names) < taken:
            raise Invalid(f"{shown_reference(name)} is not a complete reference")
        if (value := self._declared(names[0], name, span)) is not None:
            return value, taken
        if (built_in := self._built_in(name)) is not None:
            return values.string(built_in, span), taken
        if not self.source.configuration.is_partial:
            raise Invalid(f"{shown_reference(name)} is not declared")
        return values.symbolic(Symbol(f"{self.run.scope}:{self.prefix}{name}", self.prefix + name), span), taken

    def _declared(self, kind: str, name: str, span: Span) -> Tree | None:
        """The variable, local, resource or module call with a name, of which `kind` is the first word."""
        key = name.partition(".")[2]
        if kind == "var" and (block := self.blocks["variable"].get(key)):
            value = self._value("value", name, block.span, partial(self._variable, block))
            # Where nothing spells the value, the line that uses it says more than its declaration.
            return values.placed(value, span) if value.span == self.scope.place(block.span) else value
        if kind == "local" and (local := self.source.configuration.locals.get(key)):
            return self._value("value", name, local.span, partial(evaluate, local.value, self.scope))
        is_prefixed = kind in RESOURCE_KINDS or kind == "module"
        block = self.blocks[kind].get(key) if is_prefixed else self.blocks["resource"].get(name)
        return self._value("value", name, block.span, partial(self._gathered, block)) if block else None

    def _built_in(self, name: str) -> SymbolicString | None:
        root = self.run.files.folder
        if name == "path.module":
            return SymbolicString.of(posixpath.relpath(f"/{self.source.folder}", f"/{root}"))
        if name in ("terraform.workspace", "tofu.workspace", "terraform.applying"):
            return SymbolicString.of(values.Word(f"{self.run.scope}:{name.partition('.')[2]}", name))
        return {"path.root": SymbolicString.of("."), "path.cwd": absolute(root)}.get(name)

    def _variable(self, block: Block) -> Tree:
        name = block.labels[0]
        if self.call:
            summary, arguments = self.source.summary, self.call.arguments
            given = summary.input(arguments, name) if summary else arguments.given(name)
            return variables.of_module(block, given, self.prefix, self.scope)
        return variables.of_root(
            block, entry=self.run.inputs.get(name), passed=self.run.passed(name), root=self.run.scope, scope=self.scope
        )

    def output(self, name: str) -> Tree:
        block = self.blocks["output"].get(name)
        if block is None or (node := block.body.value("value")) is None:
            raise Invalid(f"the module has no output `{name}`")
        label = name if self.call else f"output.{name}"
        return self._value("output", label, block.span, partial(evaluate, node, self.scope))

    def _gathered(self, block: Block) -> Tree:
        instances = self.calls(block) if block.type == "module" else self.instances(block)
        return repetition.gather(
            block, [(repeat, instance.value) for repeat, instance in instances], self.scope.place(block.span)
        )

    def instances(self, block: Block) -> list[tuple[Repeat, Instance]]:
        return self._expanded(block, self._instance)

    def calls(self, block: Block) -> list[tuple[Repeat, CallInstance]]:
        return self._expanded(block, self._called)

    def _expanded(self, block: Block, make: Callable[[Block, str, Repeat], T]) -> list[tuple[Repeat, T]]:
        name = ".".join(block.labels if block.type == "resource" else (block.type, *block.labels))

        def expand() -> list[tuple[Repeat, T]]:
            repeats = repetition.repeats(self.prefix + name, block, self.scope)
            if self.run.instances + len(repeats) > budget.INSTANCES:
                message = f"has more than {budget.INSTANCES:,} resources and modules; the rest are left out"
                self.run.cells.exhaust(message, self.scope.place(block.span))
                return []
            made = [(repeat, make(block, name, repeat)) for repeat in repeats]
            self.run.instances += len(made)
            return made

        return self._once(
            ("instances", name), lambda: Cell(self.prefix + name, self.scope.place(block.span), expand, list)
        )

    def _other_address(self, name: str, repeat: Repeat) -> str:
        return (f"{self.call.other_address}." if self.call else "") + name + repeat.other_suffix

    def _assumption(self, repeat: Repeat) -> Assumption | None:
        return all_of(self.call.assumption if self.call else None, repeat.assumption)

    def _instance(self, block: Block, name: str, repeat: Repeat) -> Instance:
        address, scope = self.prefix + name + repeat.suffix, self.scope.with_names(repeat.names)
        rows = self.run.schema.resources if block.type == "resource" else self.run.schema.data
        names = [self._other_address(name, repeat)]
        if self.call and name in self.source.main:
            names += [self.call.address, self.call.other_address]
        return Instance(
            scope=self.run.scope,
            address=address,
            other_names=tuple(names),
            module=self.prefix[:-1],
            block=block,
            arguments=Arguments(address, block, scope, _OF_RESOURCES),
            row=rows.get(block.labels[0]) or ResourceRow(),
            provider=partial(self.provider_of, block.body.value("provider"), block.labels[0].partition("_")[0], scope),
            assumption=self._assumption(repeat),
            find=self.run.lookups.find,
            first_alike=self.run.lookups.first_alike,
            answer=self.run.answer,
        )

    def _called(self, block: Block, name: str, repeat: Repeat) -> CallInstance:
        address = self.prefix + name + repeat.suffix
        arguments = Arguments(address, block, self.scope.with_names(repeat.names), _OF_CALLS)
        written = self._static(block, "source") or ""
        shown = written if is_local(written) else str(parse_remote(written))
        call = CallInstance(
            address=address,
            other_address=self._other_address(name, repeat),
            source=shown,
            block=block,
            arguments=arguments,
            assumption=self._assumption(repeat),
            caller=self,
        )
        if source := self._source_of(block, written, arguments.span):
            call.module = Module(self.run, source, call)
        return call

    def _static(self, block: Block, name: str) -> str | None:
        """OpenTofu allows variables and locals in a module's source and version."""
        if (node := block.body.value(name)) is None:
            return None
        label = f"module.{block.labels[0]}.{name}"
        return facts.literal(self._value("static", label, node.span, partial(evaluate, node, self.scope)))

    def _source_of(self, block: Block, written: str, span: Span) -> ModuleSource | None:
        name, diagnostics = block.labels[0], self.run.cells.diagnostics
        path = (*self.callers, self)
        key = ".".join([*(module.call.block.labels[0] for module in path if module.call), name])
        try:
            if not written:
                raise NotHere("cannot be found, since its `source` is not known")
            source = self.run.sources.called(
                caller=self.source,
                address=written,
                version=self._static(block, "version"),
                root=self.run.files.folder,
                key=key,
                at=span,
                call=block.body,
            )
        except NotHere as reason:
            diagnostics.blind_spot(Code.UNREAD_MODULE, f"module `{name}` is not analysed: its files {reason}", span)
            return None
        if any(module.source.configuration is source.configuration for module in path):
            diagnostics.error(f"module `{name}` calls a module that it is itself part of, so it is not followed", span)
        elif len(path) > limits.INCLUDE_DEPTH:
            diagnostics.error(
                f"modules are nested more than {limits.INCLUDE_DEPTH} deep, so `{name}` is not followed", span
            )
        else:
            return source
        return None

    def provider_of(self, chosen: nodes.Node | None, default: str, scope: Scope) -> ProviderConfig:
        """The configuration that an expression such as `aws.west` has `chosen`, or else the one named `default`."""
        last = chosen.steps[-1] if isinstance(chosen, nodes.Traversal) and chosen.steps else None
        key = None
        if isinstance(last, nodes.Index):  # one of OpenTofu's provider instances
            with suppress(Invalid, budget.TooMuch):
                key = facts.text(evaluate(last.key, scope))
        return self.provider(dotted_name(chosen) or default, key)

    def provider(self, name: str, key: SymbolicString | None = None) -> ProviderConfig:
        """The configuration that a name such as `aws` or `aws.west` means here."""
        block = self.blocks["provider"].get(name)
        if block and not (self.call and _is_placeholder(block)):
            declared = self.configurations(block)
            for repeat, configured in declared:
                if repeat.key == key:
                    return configured
            return declared[0][1] if declared else self._implicit(name)
        return self.call.passed_provider(name) if self.call else self._implicit(name)

    def configurations(self, block: Block) -> list[tuple[Repeat, ProviderConfig]]:
        name = ".".join(filter(None, [block.labels[0], dotted_name(block.body.value("alias"))]))
        address = f"{self.prefix}provider.{name}"

        def expand() -> list[tuple[Repeat, ProviderConfig]]:
            found = []
            for repeat in repetition.repeats(address, block, self.scope):
                arguments = Arguments(
                    address + repeat.suffix, block, self.scope.with_names(repeat.names), _OF_PROVIDERS
                )
                found.append((repeat, self._configured(name, address + repeat.suffix, arguments)))
            return found

        return self._once(("provider", name), lambda: Cell(address, self.scope.place(block.span), expand, list))

    def _implicit(self, name: str) -> ProviderConfig:
        if name not in self._providers:
            self._providers[name] = self._configured(name, f"{self.prefix}provider.{name}", None)
        return self._providers[name]

    def _configured(self, name: str, address: str, arguments: Arguments | None) -> ProviderConfig:
        local, _, alias = name.partition(".")
        own = self.source.configuration.provider_names.get(local, local)
        row = self.run.schema.providers.get(own) or ProviderRow()
        self.run.providers.append(
            ProviderConfig(
                scope=self.run.scope,
                address=address,
                name=own,
                alias=alias or None,
                row=row,
                arguments=arguments,
                siblings=self.run.providers,
                account=self.run.account,
            )
        )
        return self.run.providers[-1]

    def managed(self, kind: str) -> Iterator[Instance]:
        """The instances of a type here and below, less those that wait for the very value that is being evaluated."""
        for block in self.blocks["resource"].values():
            if block.labels[0] == kind:
                yield from (instance for _, instance in self._probe(block, self.instances))
        for block in self.blocks["module"].values():
            for _, call in self._probe(block, self.calls):
                if call.module:
                    yield from call.module.managed(kind)

    def _probe(self, block: Block, expand: Callable[[Block], list[T]]) -> list[T]:
        name = ".".join((block.type, *block.labels))
        return self._once(("probe", name), lambda: Cell(name, block.span, partial(expand, block), list, probe=True))


def _is_placeholder(provider: Block) -> bool:
    """Whether a provider block only declares that the caller passes a configuration."""
    return not provider.body.blocks and provider.body.attributes.keys() <= {"alias"}
