"""Tells a store's own password from the other secrets in its start-up script."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzer.catalog import Catalog
from analyzer.catalog.secrets import SYMBOL, SecretFinder
from analyzer.catalog.services import Services
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind, WorkloadSpec
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString

_FIRST_SYMBOL = 0xF0000
_SYMBOLS = 0x1FFFD


def name_secrets(programs: Iterable[WorkloadSpec], inventory: Inventory, catalog: Catalog) -> None:
    """The linker takes any secret in a store's files for its password, but judges variables by their names.

    A machine's script also sets up its agents and its cluster, so it is given as the variables that it assigns.
    """
    stores = {program.node for program in programs if catalog.view(Services).store(program, {})}
    finder = catalog.view(SecretFinder)
    inventory.settings[:] = [
        each
        for setting in inventory.settings
        for each in (
            _variables(setting, finder) if setting.holder in stores and setting.form is ValueKind.FILE else [setting]
        )
    ]


def _variables(script: ConfigValue, finder: SecretFinder) -> Iterator[ConfigValue]:
    yield replace(script, form=ValueKind.VARIABLE)
    symbols = {chr(_FIRST_SYMBOL + index): each for index, each in enumerate(script.value.symbols[:_SYMBOLS])}
    characters = {symbol: character for character, symbol in symbols.items()}
    spelt = "".join(each if isinstance(each, str) else characters.get(each, "") for each in script.value.pieces)
    for spot in finder.inside(spelt):
        value = SymbolicString.of(*(symbols.get(part, part) for part in re.split(f"({SYMBOL.pattern})", spot.value)))
        origins = (origin for origin in script.value.origins if origin.value == value.pieces)
        yield replace(
            script, name=spot.name.upper(), value=SymbolicString.of(value, origins=origins), form=ValueKind.VARIABLE
        )
