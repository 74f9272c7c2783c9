"""The variables that a project is interpolated with, and the env files that give them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import Struct, field

from analyzer.formats.compose.context import Context, beside
from analyzer.formats.compose.interpolation import Binding, Lookup, Use, expand, shell_variable
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString
from analyzer.syntax import dotenv

_MOST_ERRORS = 3  # a file that is no env file at all would have one on each line
_LINE_COST = 64  # what a line counts as against the limits, in characters, each time that its file is read


class Environment(Struct, frozen=True):
    """`files` were read or looked for. `missing` is one that is not here, so any variable may be set there."""

    always_set: tuple[str, ...]
    bindings: dict[str, Binding] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    missing: str | None = None

    def lookup(self, name: str) -> Binding:
        if name in self.bindings:
            return self.bindings[name]
        unknown = shell_variable(name)
        if name in self.always_set:
            return Binding(unknown, unknown)
        return Binding(unknown, unknown, Span(self.missing) if self.missing else None, given=False)

    def literal(self, name: str) -> str | None:
        return self.lookup(name).setting.literal


def project_environment(
    context: Context, folder: str, env_files: Sequence[tuple[str, Span | None]] = (), outer: Environment | None = None
) -> Environment:
    """The variables of `env_files`, or else of the folder's `.env`. Those of an including project win over them."""
    outer = outer or Environment((*context.conventions.home_variables, "PWD"))
    own: dict[str, Binding] = {}
    missing = None
    wanted = env_files or [(beside(folder, ".env"), None)]
    for path, named_at in wanted:
        source = path if context.is_readable(path) else stand_in(context, path)
        if source != path:
            missing = path
        if source:
            read_variables(context, source, own, outer.lookup, shell_variable if source != path else None)
        elif env_files or context.workspace.tree.is_file(path):
            context.diagnostics.note(
                Code.MISSING_FILE, f"{absence(context, path)}, so its variables are unknown", named_at or Span(path)
            )
    given = {name: binding for name, binding in outer.bindings.items() if binding.given}
    files = (*outer.files, *(path for path, _ in wanted))
    return Environment(outer.always_set, outer.bindings | own | given, files, outer.missing or missing)


def stand_in(context: Context, path: str) -> str | None:
    """The example to read for a file that cannot be, with a note that says so."""
    sample = context.sample_of(path)
    if sample:
        context.diagnostics.note(
            Code.MISSING_FILE, f"{absence(context, path)}, so `{sample}` is read in its place", Span(sample)
        )
    return sample


def absence(context: Context, path: str) -> str:
    return f"`{path}` {'is not here' if context.workspace.tree.real_path(path) else 'leads outside the repository'}"


def read_variables(
    context: Context,
    path: str,
    into: dict[str, Binding],
    outer: Lookup,
    blank: Callable[[str], SymbolicString] | None = None,
    raw: bool = False,
) -> list[str]:
    """Add a file's variables to `into`, and return their names. Values refer to `outer` first, and then to `into`.

    For an example file, `blank` gives the unknown value of a variable that it leaves empty.
    """

    def lookup(name: str) -> Binding:
        binding = outer(name)
        return binding if binding.given else into.get(name, binding)

    entries = _entries(context, path, raw)
    failures = 0
    for entry in entries:
        if entry.value is None:
            inherited = lookup(entry.name)
            into[entry.name] = Binding(inherited.passed, inherited.setting, entry.span, bool(blank), inherited.given)
        elif blank and not entry.value:
            into[entry.name] = Binding(blank(entry.name), blank(entry.name), entry.span, sample=True, given=False)
        elif entry.literal or "$" not in entry.value:
            into[entry.name] = Binding(
                SymbolicString.of(entry.value), SymbolicString.of(entry.value), entry.span, bool(blank)
            )
        else:
            try:
                passed, setting = (
                    expand(entry.value, lookup, use, entry.span, context) for use in (Use.PASSED, Use.SWITCH)
                )
            except InputError as error:
                failures += 1
                if failures <= _MOST_ERRORS:
                    context.report(error)
                passed = setting = shell_variable(entry.name)
            into[entry.name] = Binding(passed, setting, entry.span, bool(blank))
    return [entry.name for entry in entries]


def _entries(context: Context, path: str, raw: bool) -> list[dotenv.Entry]:
    try:
        text = context.workspace.text(path)
        context.spend(len(text) + _LINE_COST * text.count("\n"), Span(path))
    except InputError as error:
        context.report(error)
        return []
    entries, errors = (dotenv.parse_raw(text, path), []) if raw else context.workspace.env_file(path)
    for each in errors[:_MOST_ERRORS]:
        context.report(each)
    return entries
