"""The credentials that a workload holds, each under the names that say what it is for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.catalog.tools import ToolFacts, has_word
from analyzer.link.secrets.occurrences import Occurrence, SecretId
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.inventory import ValueKind
from analyzer.model.nodes import Node

LIVE_KEY = frozenset({"live-key"})

_KEY = re.compile(r"""([\w.-]{2,80})["']?\s*[=:]\s*["']?(?:Bearer |\w+://[^\s:/@]*:)?\Z""")


class HeldCredential(NamedTuple):
    """A secret, and the `action` in the world that it allows. Its value or name may say `live` or `test`."""

    occurrence: Occurrence
    names: tuple[str, ...]
    action: str | None
    live: bool
    test: bool


class Credentials:
    def __init__(self, secrets: Sequence[Occurrence], facts: ToolFacts) -> None:
        self._facts = facts
        self._by_holder: defaultdict[Node, list[Occurrence]] = defaultdict(list)
        self._by_secret: defaultdict[SecretId, list[Occurrence]] = defaultdict(list)
        for occurrence in secrets:
            self._by_holder[occurrence.holder].append(occurrence)
            self._by_secret[occurrence.secret].append(occurrence)

    def of(self, holder: Node) -> list[HeldCredential]:
        return [self._credential(occurrence) for occurrence in self._by_holder.get(holder, ())]

    def sharers(self, credential: HeldCredential) -> list[Occurrence]:
        """Where others hold the same secret."""
        own = credential.occurrence
        return [other for other in self._by_secret[own.secret] if other.holder is not own.holder]

    def actions(self, holder: Node) -> Iterator[Edge]:
        """What a workload can do in the world with the credentials that it holds itself."""
        for credential in self.of(holder):
            if credential.action and not credential.test:
                setting, target = credential.occurrence.setting, self._facts.world[credential.action]
                yield Edge(
                    source=holder,
                    requires=Access.CONTROL,
                    target=target,
                    grants=Access.WRITE,
                    via=Mechanism.SECRET,
                    why=f"is handed a {'live ' if credential.live else ''}key for {target} in `{setting.name}`",
                    span=setting.span,
                    cause=setting.cause,
                    assumes=setting.assumption or credential.occurrence.assumption,
                    traits=LIVE_KEY if credential.live else frozenset(),
                )

    def _credential(self, occurrence: Occurrence) -> HeldCredential:
        facts, value, names = self._facts, occurrence.literal, _names(occurrence)
        live = value is not None and bool(facts.table.live_keys.match(value))
        action = facts.action_of_credential(*names) or ("payment" if live else None)
        named_test = bool(action) and not live and any(has_word(facts.table.test_words, name) for name in names)
        return HeldCredential(occurrence, names, action, live=live, test=facts.is_test_key(value) or named_test)


def _names(occurrence: Occurrence) -> tuple[str, ...]:
    """What a secret is called. In a file, that is the key before its value."""
    if occurrence.literal and occurrence.setting.kind is not ValueKind.VARIABLE:
        before, value, _ = str(occurrence.setting.value).partition(occurrence.literal)
        if value and (key := _KEY.search(before[-200:])):
            return (key[1],)
    return occurrence.names
