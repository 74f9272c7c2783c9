"""Finds the secrets in a value: whole, or inside URLs, command lines, JSON and base64."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from analyzer.catalog import Catalog, words
from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Table

MASK = "***"

# Values are searched as plain strings, in which each symbol is one private-use character.
SYMBOL = re.compile("[\U000f0000-\U0010fffd]")

_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,256}:(?P<value>[^\s/]{1,512})@")
_VALUE = r"""(?:"(?P<double>[^"\n]*)"|'(?P<single>[^'\n]*)'|(?P<bare>[^\s"',;&]+))"""
_NAMED = re.compile(r"""(?<![\w.-])(?P<name>[\w.-]{2,80})["']?[ \t]*[=:][ \t]*(?=""" + _VALUE + ")")
_FLAG = re.compile(r"""(?<![\w-])(?P<name>--[\w-]{2,80}|requirepass)["']?,?[ \t]+(?!["']?-)(?=""" + _VALUE + ")")
_BEARER = re.compile(r"\b(?:Bearer|Basic) (?P<value>[^\s\"']{8,})")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{11,}={0,2}")
_RANDOM = re.compile(r"(?=.*[0-9][A-Za-z])\S{12,}")
# After a bare `$`, any other word may be the rest of a password.
VARIABLE_NAME = re.compile(r"[A-Z]+|[A-Z0-9]*_[A-Z0-9_]*|[a-z]+(?:_[a-z]+)+")
_REFERENCE = re.compile(
    rf"""["']?(?:\$\$?(?:\{{[\w.]+\}}|\(\w+\)|{VARIABLE_NAME.pattern})|(?:var|local|module|data)\.[\w.-]+)?["']?,?"""
)
_SHORTEST_DISTINCTIVE = 8
_MOST_READ_AGAIN = 100_000


class SecretsTable(Table, frozen=True):
    """The regular expressions that are left as strings become parts of larger ones."""

    file = "secrets"

    secret_words: frozenset[str]
    secret_endings: tuple[str, ...]
    secret_names: Globs
    suffixes: frozenset[str]
    public_words: frozenset[str]
    plain_keys: frozenset[str]
    plain_words: frozenset[str]
    ambiguous_words: frozenset[str]
    connection_strings: Globs
    formats: tuple[str, ...]
    not_secrets: Globs
    placeholders: Globs
    common: frozenset[str]
    before_passwords: tuple[str, ...]
    before_logins: tuple[str, ...]
    password_patterns: tuple[re.Pattern[str], ...]
    command_keys: tuple[str, ...]
    plain_arguments: tuple[str, ...]


class Spot(NamedTuple):
    """A secret, and where it stands in the string that was searched."""

    name: str
    value: str
    start: int
    end: int


class SecretFinder:
    def __init__(self, catalog: Catalog) -> None:
        self._table = catalog.read(SecretsTable)
        self._formats = re.compile(rf"(?<![\w-])(?:{'|'.join(self._table.formats)})")
        self._name_rank = lru_cache(maxsize=None)(self._rank)

    def is_secret(self, name: str, value: str) -> bool:
        """Whether the whole of a named value is a secret."""
        rank = self._name_rank(name)
        if not rank or not self.could_be_secret(value):
            return False
        if value.isdigit() and len(value) < _SHORTEST_DISTINCTIVE:
            return "pass" in name.lower() and rank == 2
        looks_random = len(value) >= 12 and " " not in value and "://" not in value and not value.isalpha()
        return rank == 2 or looks_random or bool(SYMBOL.search(value))

    def could_be_secret(self, value: str) -> bool:
        return bool(value.strip()) and not self._table.not_secrets.match(value)

    def is_identifier(self, name: str) -> bool:
        """Whether the name is that of a host, a user or the like."""
        return not self._table.plain_words.isdisjoint(words(name)[-1:]) and not self._table.secret_names.match(name)

    def is_plain(self, name: str, value: str) -> bool:
        """Whether a named value is only an identifier, even where it equals a password."""
        if not self.is_identifier(name) or "@" in value:
            return False
        return not (words(name)[-1] in self._table.ambiguous_words and _RANDOM.fullmatch(value))

    def is_connection_string(self, name: str) -> bool:
        return bool(self._table.connection_strings.match(name))

    def is_placeholder(self, value: str) -> bool:
        return bool(self._table.placeholders.match(value))

    def is_distinctive(self, value: str) -> bool:
        """Whether meeting this value in two places can be no coincidence."""
        return (
            len(value) >= _SHORTEST_DISTINCTIVE
            and value.lower() not in self._table.common
            and not self.is_placeholder(value)
        )

    def inside(self, text: str) -> Iterator[Spot]:
        """The secrets that their surroundings give away."""
        for match in _URL_PASSWORD.finditer(text):
            yield Spot("password", unquote(match["value"]), *match.span("value"))
        for match in (*_named_values(_NAMED, text), *_named_values(_FLAG, text)):
            group = match.lastgroup or "bare"
            if self.is_secret(match["name"], match[group]):
                yield Spot(match["name"].lstrip("-"), match[group], *match.span(group))
        for match in _BEARER.finditer(text):
            yield Spot("token", match["value"], *match.span("value"))
        for match in self._formats.finditer(text):
            yield Spot("key", match[0], *match.span())

    def _rank(self, name: str) -> int:
        """2 for a name that says "secret", 1 for one that mentions it, and 0 for any other."""
        if self._table.secret_names.match(name):
            return 2
        parts = [part.rstrip("0123456789") if part not in self._table.suffixes else part for part in words(name)]
        parts = [part for part in parts if part]
        while len(parts) > 1 and parts[-1] in self._table.suffixes:
            parts.pop()
        if not parts or not self._table.public_words.isdisjoint(parts) or name in ("PWD", "OLDPWD"):
            return 0
        *before, last = parts
        if last in ("key", "keys") and not self._table.plain_keys.isdisjoint(before[-1:]):
            return 0
        if last.endswith(self._table.secret_endings):
            return 2
        if last in self._table.secret_words:
            return 1 if name == "key" or last in ("auth", "keys", "secrets") else 2
        mentions = any(part.endswith(self._table.secret_endings) for part in before) or "api key" in " ".join(before)
        return int(mentions and last not in self._table.plain_words and last not in ("url", "uri", "endpoint"))


def is_reference(written: str) -> bool:
    """Whether a value, as it is written, is empty or only names a variable."""
    return bool(_REFERENCE.fullmatch(written))


def _named_values(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """A value may hold further names. In `a=b=c=...` each would be read to the end, so only so much is read again."""
    position = end = again = 0
    while match := pattern.search(text, position):
        yield match
        start, stop = match.span(match.lastgroup or "bare")
        again = again + stop - start if start < end else 0
        end = max(end, stop)
        position = end if again > _MOST_READ_AGAIN else match.end()


def decoded(text: str) -> Iterator[str]:
    """The text that each run of base64 in a string stands for."""
    for match in _BASE64.finditer(text):
        try:
            plain = base64.b64decode(match[0].rstrip("=") + "==").decode().strip()
        except ValueError:
            continue
        if plain and "".join(plain.split()).isprintable():
            yield plain
