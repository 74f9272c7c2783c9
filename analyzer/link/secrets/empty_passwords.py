"""The passwords of stores that an env file leaves blank, for whoever deploys to fill in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.catalog.secrets import SecretFinder
from analyzer.link.workloads import Workloads
from analyzer.model.assumptions import assume
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.structs import replace
from analyzer.model.values import Symbol, SymbolicString, Tristate


def filled_in(settings: Sequence[ConfigValue], workloads: Workloads, finder: SecretFinder) -> Iterator[ConfigValue]:
    """A store that insists on a password will be given one there, and so will all that load or mount the file."""
    blanks: dict[str | None, dict[str, None]] = {}
    by_node = {program.node: program for program in workloads.all if program.node in workloads.stores}
    for each in settings:
        from_env_file = each.form is ValueKind.VARIABLE and each.written_in not in (None, each.span.file)
        if from_env_file and each.holder in by_node and not each.value.pieces:
            store, variables = workloads.stores[each.holder][0], workloads.variables(each.holder)
            checked = {name: value for name, value in variables.items() if store.fits("passwords", [name])}
            if (
                each.name in checked
                and finder.is_secret(each.name, "not known")
                and not any(value.pieces and finder.is_secret(name, "not known") for name, value in checked.items())
                and store.is_open(by_node[each.holder], variables) is Tristate.NO
            ):
                blanks.setdefault(each.written_in, {})[each.name] = None
    for each in settings:
        for name in blanks.get(each.written_in, ()):
            if each.form is not ValueKind.VARIABLE or (each.name == name and not each.value.pieces):
                value = SymbolicString.of(Symbol(f"blank:{each.written_in}:{name}", name, unique=True))
                assumption = assume(f"`{name}`, which `{each.written_in}` leaves blank, is filled in there")
                yield replace(each, name=name, value=value, form=ValueKind.VARIABLE, assumption=assumption)
