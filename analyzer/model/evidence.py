"""The signs that a workload is a sandbox, as they are reported and as they are weighed."""

from __future__ import annotations

from msgspec import Struct

from analyzer.model.nodes import Predicate


class Indicator(Struct, frozen=True):
    """A sign that was seen: the id of its row in rules/catalog/signs.yaml, and the detail for that row's words."""

    sign: str
    detail: str = ""


class Sign(Struct, frozen=True):
    """A sign that counts. `says` reads after "it", and a negative `weight` speaks against a sandbox."""

    id: str
    weight: int
    says: str


class Evidence(Struct, frozen=True):
    """A workload's signs, heaviest first, and their sum. A `manager` starts further sandboxes itself."""

    weight: int
    signs: tuple[Sign, ...]
    is_sandbox: bool
    is_candidate: bool
    manager: bool = False

    @property
    def reason(self) -> Predicate:
        """All the signs in one phrase."""
        in_favour = _listed([sign.says for sign in self.signs if sign.weight > 0])
        against = _listed([sign.says for sign in self.signs if sign.weight < 0])
        return Predicate(f"{in_favour}, although it {against}" if against else in_favour)


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(phrases[:-1]), *phrases[-1:])))
