"""Provider configurations, and the settings that follow from them, such as the account."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

from msgspec import Struct

from analyzer.formats.terraform import values
from analyzer.formats.terraform.bodies import Arguments
from analyzer.formats.terraform.schema import ProviderRow
from analyzer.formats.terraform.values import Word
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Provider
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Symbol, SymbolicString

_STAND_IN = 908_172_635_400  # a symbol is spelt as twelve digits while a setting is looked for in a string


class Account(Struct, frozen=True):
    """Where a root's own credentials work. Roots with one `group` are applied with the same credentials.

    `name` is what the user calls the account. One that is `distinct` is none that is called otherwise.
    """

    group: str
    name: str | None = None
    distinct: bool = False


class Configured(Struct, eq=False, dict=True):
    """`siblings` are all the configurations of the root module. One that no block declares has no `arguments`."""

    scope: str
    address: str
    name: str
    alias: str | None
    row: ProviderRow
    arguments: Arguments | None
    siblings: list[Configured]
    account: Account | None = None

    def setting(self, name: str) -> SymbolicString | None:
        if name not in self.row.settings:
            return None
        if name not in self._settings:
            self._settings[name] = self._setting(name, self.row.settings[name])
        return self._settings[name]

    def fact(self) -> Provider:
        arguments = self.arguments.all() if self.arguments else Mapping({}, {}, Span(""))
        tags = facts.get(arguments, *self.row.default_tags) if self.row.default_tags else None
        settings = {name: text for name in self.row.settings if (text := self.setting(name)) is not None}
        span = self.arguments.span if self.arguments else None
        return Provider(f"{self.scope}:{self.address}", self.name, self.alias, arguments, tags, settings, span)

    @property
    def _cloud(self) -> str:
        return self.row.cloud or self.name

    @cached_property
    def _settings(self) -> dict[str, SymbolicString]:
        return {}

    def _setting(self, name: str, rule: dict[str, Any]) -> SymbolicString:
        if (given := self._given(rule)) is not None:
            return given
        if "default" in rule:
            return SymbolicString.of(rule["default"])
        paths = rule.get("same_for", [])
        identity = self._identity(paths)
        for other in self.siblings if paths else ():
            # Comparing what is written first keeps clear of configurations that are derived from this one.
            is_alike = other._cloud == self._cloud and other._written(paths) == self._written(paths)
            if is_alike and other._identity(paths) == identity and (given := other._given(rule)) is not None:
                return given
        shown = f"{self.name}.{self.alias}.{name}" if self.alias and self._written(paths) else name
        account = self.account if paths else None
        if account and account.name and not (self.alias and self._written(paths)):
            spelt = _extract(rule["extract"], SymbolicString.of(account.name)) if "extract" in rule else None
            return spelt or SymbolicString.of(Word(f"{name}:{account.name}", name, account.distinct))
        return SymbolicString.of(
            Word(f"{account.group if account else self.scope}:{self._cloud}:{name}:{identity}", shown)
        )

    def _given(self, rule: dict[str, Any]) -> SymbolicString | None:
        for path in rule.get("from", []):
            value = self._at(path)
            if isinstance(value, Sequence):
                value = value.items[0] if len(value.items) == 1 else None
            if (text := facts.text(value)) is None or not text.pieces:
                continue
            if "match" in rule:
                found = (result for pattern, result in rule["match"].items() if re.search(pattern, str(text)))
                return next((SymbolicString.of(result) for result in found), None)
            if (
                part := _extract(rule["extract"], text) if "extract" in rule else SymbolicString(text.pieces)
            ) is not None:
                return part
        return None

    def _at(self, path: str) -> Tree | None:
        first, *rest = path.split(".")
        value = self.arguments.get(first) if self.arguments else None
        # Of several roles that are assumed in turn, the last is the one that acts.
        return facts.get(value.items[-1] if rest and isinstance(value, Sequence) and value.items else value, *rest)

    def _written(self, paths: list[str]) -> list[str]:
        return [path for path in paths if self.arguments and path.partition(".")[0] in self.arguments]

    def _identity(self, paths: list[str]) -> str:
        nowhere = Span("")
        return values.fingerprint(Sequence([self._at(path) or Scalar(None, nowhere) for path in paths], nowhere))


def _extract(pattern: str, text: SymbolicString) -> SymbolicString | None:
    symbols: dict[str, Symbol] = {str(_STAND_IN + index): symbol for index, symbol in enumerate(text.symbols)}
    numbers = iter(symbols)
    match = re.search(pattern, "".join(piece if isinstance(piece, str) else next(numbers) for piece in text.pieces))
    return match and SymbolicString.of(symbols.get(match[1], match[1]))
