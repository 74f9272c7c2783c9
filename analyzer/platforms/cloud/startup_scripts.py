"""Tells a store's own password from the other secrets in its start-up script."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.catalog import Catalog
from analyzer.catalog.secrets import SecretFinder
from analyzer.catalog.services import Services
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind, WorkloadSpec
from analyzer.model.structs import replace
from analyzer.model.values import Alphabet, SymbolicString


def name_secrets(workloads: Iterable[WorkloadSpec], inventory: Inventory, catalog: Catalog) -> None:
    """Replaces the script of each store with the variables that it assigns.

    The linker takes any secret in a store's files for its password, but judges variables by their names, and a
    machine's script also sets up its agents and its cluster.
    """
    stores = {workload.node for workload in workloads if catalog.view(Services).store(workload, {})}
    finder = catalog.view(SecretFinder)
    config_values: list[ConfigValue] = []
    for config in inventory.settings:
        if config.holder in stores and config.kind is ValueKind.FILE:
            config_values += _variables(config, finder)
        else:
            config_values.append(config)
    inventory.settings[:] = config_values


def _variables(script: ConfigValue, finder: SecretFinder) -> Iterator[ConfigValue]:
    yield replace(script, kind=ValueKind.VARIABLE)
    alphabet = Alphabet()
    for spot in finder.inside(alphabet.spell(script.value.pieces)):
        pieces = alphabet.read(spot.value).pieces
        origins = (origin for origin in script.value.origins if origin.value == pieces)
        value = SymbolicString.of(*pieces, origins=origins)
        yield replace(script, name=spot.name.upper(), value=value, kind=ValueKind.VARIABLE)
