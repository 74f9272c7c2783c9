"""Which secrets each setting holds, matched by origin and by value."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from analyzer.catalog.secrets import SYMBOL, SecretFinder, decoded
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.nodes import Deployment, Node
from analyzer.model.values import Piece, Symbol

_RUN = re.compile(r"[A-Za-z0-9]+|" + SYMBOL.pattern)
_BEFORE = re.compile(r"([^\w./@-]|\s-[a-z])\Z")
_AFTER = re.compile(r"[\w-]")
_AFTER_FLAG = re.compile(r"(?<!\S)-[a-z]([A-Za-z0-9]+)")  # a short flag runs into its value, as in `-pSECRET`
_FIRST_SYMBOL = 0xF0000

# A secret is known by its value, in which a symbol is one character, and by the realm in which that value counts.
Identity = tuple[str, Deployment | None]


class Occurrence(Struct, frozen=True):
    """`names` are what the secret is called here and where it came from; `files` are where it is written."""

    setting: ConfigValue
    secret: Identity
    names: tuple[str, ...]
    files: tuple[str, ...]
    assumption: Assumption | None = None

    @property
    def holder(self) -> Node:
        return self.setting.holder

    @property
    def literal(self) -> str | None:
        return None if SYMBOL.search(self.secret[0]) else self.secret[0]


def find(
    settings: Iterable[ConfigValue], finder: SecretFinder, environment: Callable[[Node], Deployment | None]
) -> list[Occurrence]:
    """First the secrets that a name or their surroundings give away, then wherever else those turn up."""
    reader = _Reader(finder, environment)
    own = [(setting, reader.given_away(setting)) for setting in settings]
    known = _by_rarest_run(
        value
        for _, values in own
        for value, assumption in values.items()
        if not assumption and (SYMBOL.search(value) or finder.is_distinctive(value))
    )
    return [
        reader.holding(setting, value, assumption)
        for setting, values in own
        for value, assumption in (dict.fromkeys(reader.mentioned(setting, known)) | values).items()
    ]


def _by_rarest_run(values: Iterable[str]) -> dict[str, list[str]]:
    """An index that finds the few secrets which a text may contain, however many there are."""
    runs = {value: _RUN.findall(value) for value in values}
    counts = Counter(run for each in runs.values() for run in set(each))
    index: dict[str, list[str]] = {}
    for value, each in runs.items():
        index.setdefault(min(each, key=lambda run: (counts[run], -len(run)), default=""), []).append(value)
    return index


class _Reader:
    def __init__(self, finder: SecretFinder, environment: Callable[[Node], Deployment | None]) -> None:
        self.finder = finder
        self.environment = environment
        self.characters: dict[Symbol, str] = {}
        self.generated: set[str] = set()
        # Many settings have the same text.
        self.inside: dict[str, list[str]] = {}
        self.known_in: dict[str, list[str]] = {}

    def spell(self, pieces: tuple[Piece, ...]) -> str:
        if len(pieces) == 1 and isinstance(only := pieces[0], str):
            return only.strip()
        return "".join([piece if isinstance(piece, str) else self.character(piece) for piece in pieces]).strip()

    def character(self, symbol: Symbol) -> str:
        if symbol not in self.characters:
            self.characters[symbol] = chr(_FIRST_SYMBOL + len(self.characters) % 0x1FFFD)
            if symbol.unique:
                self.generated.add(self.characters[symbol])
        return self.characters[symbol]

    def given_away(self, setting: ConfigValue) -> dict[str, Assumption | None]:
        """Each secret, with what must be assumed for it to be one."""
        finder, text = self.finder, self.spell(setting.value.pieces)
        if text not in self.inside:
            self.inside[text] = [spot.value for each in (text, *decoded(text)) for spot in finder.inside(each)]
        found = list(self.inside[text])
        if setting.form is ValueKind.SECRET:
            # A declared secret that has secrets inside, or is named as a user or a host, is no secret as a whole.
            whole = not found and finder.could_be_secret(text) and not finder.is_identifier(setting.name)
        else:
            whole = setting.form is ValueKind.VARIABLE and finder.is_secret(setting.name, text)
        if whole:
            found.append(text)
        for origin in sorted(setting.value.origins, key=lambda each: (each.name, self.spell(each.value))):
            value = self.spell(origin.value)
            if (origin.secret and finder.could_be_secret(value)) or finder.is_secret(origin.name, value):
                found.append(value)
                if origin.secret:
                    self.generated.update(SYMBOL.findall(value))
        values: dict[str, Assumption | None] = dict.fromkeys(found)
        if not values and SYMBOL.fullmatch(text) and finder.is_connection_string(setting.name):
            values[text] = assume(f"`{setting.name}`, whose value is not known, holds a credential")
        return values

    def mentioned(self, setting: ConfigValue, known: dict[str, list[str]]) -> list[str]:
        text = self.spell(setting.value.pieces)
        if setting.form in (ValueKind.VARIABLE, ValueKind.SECRET) and self.finder.is_plain(setting.name, text):
            return []
        if text not in self.known_in:
            self.known_in[text] = [value for each in (text, *decoded(text)) for value in _known_in(each, known)]
        return self.known_in[text]

    def holding(self, setting: ConfigValue, value: str, assumption: Assumption | None) -> Occurrence:
        origins = [origin for origin in setting.value.origins if value in self.spell(origin.value)]
        samples = sorted(origin.name for origin in origins if origin.sample)
        if samples and self.finder.is_placeholder(value):
            # Every blank of an example file may say "changeme", and each will be filled differently.
            value = self.character(Symbol(f"sample:{samples[0]}", samples[0]))
        symbols = SYMBOL.findall(value)
        everywhere = (
            self.generated.issuperset(symbols) if symbols else self.finder.is_distinctive(value) and not samples
        )
        whole_file = setting.form in (ValueKind.SECRET, ValueKind.FILE)
        files = sorted({origin.span.file for origin in origins if origin.span})
        return Occurrence(
            setting,
            (value, None if everywhere else self.environment(setting.holder)),
            (setting.name, *sorted({origin.name for origin in origins})),
            tuple(files or ([setting.written_in] if setting.written_in and (whole_file or not symbols) else [])),
            assumption,
        )


def _known_in(text: str, known: dict[str, list[str]]) -> Iterator[str]:
    for run in dict.fromkeys(_RUN.findall(text) + _AFTER_FLAG.findall(text)):
        yield from (value for value in known.get(run, ()) if _stands_in(value, text))


def _stands_in(value: str, text: str) -> bool:
    """Whether the text has the value as a whole, and not as part of a longer name or as the host of a URL."""
    start = text.find(value)
    while start >= 0:
        if _BEFORE.search(" " + text[max(start - 3, 0) : start]) and not _AFTER.match(text, start + len(value)):
            return True
        start = text.find(value, start + 1)
    return False
