"""What files declare, typed by platform. Formats emit facts, and platforms say what they allow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol, TypeVar, runtime_checkable

from analyzer.model.nodes import Deployment

T = TypeVar("T")


@runtime_checkable
class _Deployed(Protocol):
    @property
    def deployment(self) -> Deployment: ...


class Facts:
    """All that the stages so far have found. Each stage adds its own, and asks by type for what it can use."""

    def __init__(self) -> None:
        self._facts: list[object] = []

    def add(self, facts: Iterable[object]) -> None:
        self._facts += list(facts)

    def of(self, kind: type[T]) -> list[T]:
        return [fact for fact in self._facts if isinstance(fact, kind)]

    def take(self, kind: type[T]) -> list[T]:
        """Removes the facts of a type, for a stage that puts others in their place."""
        taken = self.of(kind)
        self._facts = [fact for fact in self._facts if not isinstance(fact, kind)]
        return taken

    def deployments(self, first: Iterable[type]) -> list[Deployment]:
        """The `deployment` of every fact that has one, starting with the facts of the `first` types."""
        ordered = [fact for kind in (*first, object) for fact in self._facts if isinstance(fact, kind)]
        return list(dict.fromkeys(fact.deployment for fact in ordered if isinstance(fact, _Deployed)))
