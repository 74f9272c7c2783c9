"""Provider configurations, and the settings that follow from them, such as the account."""

from __future__ import annotations

import re
from functools import cached_property

from msgspec import Struct

from analyzer.formats.terraform import values
from analyzer.formats.terraform.bodies import Arguments
from analyzer.formats.terraform.schema import ProviderRow, SettingRow
from analyzer.formats.terraform.values import Word
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Provider
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Symbol, SymbolicString

_PLACEHOLDER = 908_172_635_400  # a symbol is spelt as twelve digits while a setting is looked for in a string


class RootAccount(Struct, frozen=True):
    """Where a root's own credentials work. Roots with one `group` are applied with the same credentials.

    `name` is what the user calls the account. One that is `distinct` is none that is called otherwise.
    """

    group: str
    name: str | None = None
    distinct: bool = False


class ProviderConfig(Struct, eq=False, dict=True):
    """One configuration of a provider, whose settings are derived when they are first needed.

    `siblings` are all the configurations of the root module. One that no block declares has no `arguments`.
    """

    scope: str
    address: str
    name: str
    alias: str | None
    row: ProviderRow
    arguments: Arguments | None
    siblings: list[ProviderConfig]
    account: RootAccount | None = None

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
        return Provider(
            id=f"{self.scope}:{self.address}",
            name=self.name,
            alias=self.alias,
            arguments=arguments,
            default_tags=tags,
            settings=settings,
            span=span,
        )

    @property
    def _cloud(self) -> str:
        return self.row.cloud or self.name

    @cached_property
    def _settings(self) -> dict[str, SymbolicString]:
        return {}

    def _setting(self, name: str, rule: SettingRow) -> SymbolicString:
        if (given := self._given(rule)) is not None:
            return given
        if rule.default is not None:
            return SymbolicString.of(rule.default)
        identity = self._identity(rule.same_for)
        if rule.same_for and (given := self._given_by_sibling(rule, identity)) is not None:
            return given
        return self._unknown_setting(name, rule, identity)

    def _given_by_sibling(self, rule: SettingRow, identity: str) -> SymbolicString | None:
        """The setting as another configuration with the same credentials states it."""
        paths = rule.same_for
        for other in self.siblings:
            # Comparing what is written first keeps clear of configurations that are derived from this one.
            is_alike = other._cloud == self._cloud and other._written(paths) == self._written(paths)
            if is_alike and other._identity(paths) == identity and (given := other._given(rule)) is not None:
                return given
        return None

    def _unknown_setting(self, name: str, rule: SettingRow, identity: str) -> SymbolicString:
        """The account that the user named, or else a symbol that configurations with the same credentials share."""
        has_own_credentials = self.alias and self._written(rule.same_for)
        account = self.account if rule.same_for else None
        if account and account.name and not has_own_credentials:
            spelt = _extract(rule.extract, SymbolicString.of(account.name)) if rule.extract else None
            return spelt or SymbolicString.of(Word(f"{name}:{account.name}", name, account.distinct))
        shown = f"{self.name}.{self.alias}.{name}" if has_own_credentials else name
        group = account.group if account else self.scope
        return SymbolicString.of(Word(f"{group}:{self._cloud}:{name}:{identity}", shown))

    def _given(self, rule: SettingRow) -> SymbolicString | None:
        """The setting as this configuration's own arguments state it."""
        for path in rule.arguments:
            text = self._text_at(path)
            if text is None or not text.pieces:
                continue
            if rule.match:
                results = (result for pattern, result in rule.match.items() if re.search(pattern, str(text)))
                return next(map(SymbolicString.of, results), None)
            part = _extract(rule.extract, text) if rule.extract else SymbolicString(text.pieces)
            if part is not None:
                return part
        return None

    def _text_at(self, path: str) -> SymbolicString | None:
        value = self._at(path)
        if isinstance(value, Sequence):
            value = value.items[0] if len(value.items) == 1 else None
        return facts.text(value)

    def _at(self, path: str) -> Tree | None:
        first, *rest = path.split(".")
        value = self.arguments.get(first) if self.arguments else None
        # Of several roles that are assumed in turn, the last is the one that acts.
        return facts.get(value.items[-1] if rest and isinstance(value, Sequence) and value.items else value, *rest)

    def _written(self, paths: tuple[str, ...]) -> list[str]:
        return [path for path in paths if self.arguments and path.partition(".")[0] in self.arguments]

    def _identity(self, paths: tuple[str, ...]) -> str:
        nowhere = Span("")
        return values.fingerprint(Sequence([self._at(path) or Scalar(None, nowhere) for path in paths], nowhere))


def _extract(pattern: re.Pattern[str], text: SymbolicString) -> SymbolicString | None:
    symbols: dict[str, Symbol] = {str(_PLACEHOLDER + index): symbol for index, symbol in enumerate(text.symbols)}
    numbers = iter(symbols)
    match = pattern.search("".join(piece if isinstance(piece, str) else next(numbers) for piece in text.pieces))
    return match and SymbolicString.of(symbols.get(match[1], match[1]))
