"""The credentials that a workload holds, each under the names that say what it is for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.catalog.tools import ToolFacts
from analyzer.link.secrets.occurrences import Identity, Occurrence
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.inventory import ValueKind
from analyzer.model.nodes import Node

LIVE_KEY = frozenset({"live-key"})

_KEY = re.compile(r"""([\w.-]{2,80})["']?\s*[=:]\s*["']?(?:Bearer |\w+://[^\s:/@]*:)?\Z""")


class Credential(NamedTuple):
    """`action` is what it does in the world. It is `live` or `test` only if its value or name says so."""

    holding: Occurrence
    names: tuple[str, ...]
    action: str | None
    live: bool
    test: bool


class Credentials:
    def __init__(self, held: Sequence[Occurrence], facts: ToolFacts) -> None:
        self._facts = facts
        self._by_holder: defaultdict[Node, list[Occurrence]] = defaultdict(list)
        self._by_secret: defaultdict[Identity, list[Occurrence]] = defaultdict(list)
        for holding in held:
            self._by_holder[holding.setting.holder].append(holding)
            self._by_secret[holding.secret].append(holding)

    def of(self, holder: Node) -> list[Credential]:
        return [self._credential(holding) for holding in self._by_holder.get(holder, ())]

    def sharers(self, credential: Credential) -> list[Occurrence]:
        own = credential.holding
        return [each for each in self._by_secret[own.secret] if each.setting.holder is not own.setting.holder]

    def actions(self, holder: Node) -> Iterator[Edge]:
        """What it can do in the world with the credentials that it holds itself."""
        for credential in self.of(holder):
            if credential.action and not credential.test:
                setting, target = credential.holding.setting, self._facts.world[credential.action]
                yield Edge(
                    source=holder,
                    requires=Access.CONTROL,
                    target=target,
                    grants=Access.WRITE,
                    via=Mechanism.SECRET,
                    why=f"is handed a {'live ' if credential.live else ''}key for {target} in `{setting.name}`",
                    span=setting.span,
                    cause=setting.cause,
                    assumes=setting.assumption or credential.holding.assumption,
                    traits=LIVE_KEY if credential.live else frozenset(),
                )

    def _credential(self, holding: Occurrence) -> Credential:
        facts, value, names = self._facts, holding.literal, holding.names
        if value and holding.setting.form is not ValueKind.VARIABLE:
            # In a file, the key before the value is its name.
            before, found, _ = str(holding.setting.value).partition(value)
            if found and (key := _KEY.search(before[-200:])):
                names = (key[1],)
        live = value is not None and facts.listed("live_keys", value)
        action = facts.action_of_credential(*names) or ("payment" if live else None)
        named_test = bool(action) and not live and any(facts.says("test_words", name) for name in names)
        return Credential(holding, names, action, live, facts.is_test_key(value) or named_test)
