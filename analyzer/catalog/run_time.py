"""Tells what names and a launcher's settings say about sandboxes that are started at run time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from analyzer.catalog import Catalog, image_name, words
from analyzer.catalog.globs import Globs
from analyzer.catalog.host import Host
from analyzer.catalog.kubernetes import KubernetesTable
from analyzer.catalog.rows import Table
from analyzer.catalog.sandboxes import Signals, phrase_in
from analyzer.model.memo import remembered
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString

_OFF = ("false", "0", "no", "off")
_SWITCHES = (*_OFF, "true", "1", "yes", "on")


class RunTimeTable(Table, frozen=True):
    file = "run_time"

    settings: dict[str, Globs]
    image_words: tuple[str, ...]
    pictures: Globs
    subject_words: frozenset[str]
    template_words: tuple[str, ...]


class Topic(Enum):
    """What a launcher's setting decides of the sandboxes. Each is a key of `settings` in the table."""

    IMAGE = "image"
    RUNTIME = "runtime"
    NAMESPACE = "namespace"
    NETWORK = "network"
    ACCOUNT = "account"
    LABELS = "labels"
    PRIVILEGED = "privileged"


class Setting(NamedTuple):
    """A variable, an option, or a key of a configuration file."""

    name: str
    value: SymbolicString
    span: Span


class Launch(NamedTuple):
    """What a launcher starts its sandboxes with. `evidence` is the setting which shows that they are sandboxes."""

    evidence: Setting
    settings: dict[Topic, Setting]

    def value(self, topic: Topic) -> SymbolicString | None:
        return self.settings[topic].value if topic in self.settings else None

    @property
    def may_be_privileged(self) -> bool:
        return Topic.PRIVILEGED in self.settings and self.literal(Topic.PRIVILEGED).lower() not in _OFF

    def literal(self, topic: Topic) -> str:
        """The value, or nothing if it is not set or not known."""
        return (self.settings[topic].value.literal or "") if topic in self.settings else ""


class RunTimeSigns:
    """Reads names and settings for signs of sandboxes that no file declares."""

    def __init__(self, catalog: Catalog) -> None:
        self.table = catalog.read(RunTimeTable)
        self._words = catalog.read(KubernetesTable)
        self._signals = catalog.view(Signals)
        self._host = catalog.view(Host)

    @remembered
    def says_sandbox(self, name: str) -> bool:
        """Whether a name has a word that is used of nothing but sandboxes, whatever else it has."""
        return bool(self._signals.strong_word(name) or phrase_in(self._words.sure_run_time_words, name))

    @remembered
    def suggests_sandbox(self, name: str) -> bool:
        return self.says_sandbox(name) or bool(phrase_in(self._words.run_time_words | self._words.launched_words, name))

    @remembered
    def is_of_something_else(self, name: str) -> bool:
        """Whether a name is that of a helper, a store or another kind of runner, and so of no sandbox."""
        signals = self._signals
        if signals.names_helper(name) or signals.names_other(name) or phrase_in(signals.table.trial_words, name):
            return True
        return not phrase_in(self._words.sure_run_time_words, name) and self.has_other_word(name)

    @remembered
    def has_other_word(self, name: str) -> bool:
        return bool(phrase_in(self._words.not_run_time_words, name))

    def is_sandbox_image(self, reference: str) -> bool:
        if any(not row.manager and not row.is_conditional for row in self._signals.image_rows(reference)):
            return True
        name = image_name(reference).rpartition("/")[2]
        return "$" not in name and self.says_sandbox(name) and not self.is_of_something_else(name)

    def launch(self, settings: Iterable[Setting], images: Iterable[SymbolicString]) -> Launch | None:
        """What a workload with these settings and images starts, if they show that it is sandboxes."""
        is_manager = any(self._signals.is_launcher_image(str(image)) for image in images)
        shortest_first = sorted(settings, key=lambda setting: len(words(setting.name)))
        by_topic = {topic: [each for each in shortest_first if self._decides(each, topic)] for topic in Topic}
        for topic, candidates in by_topic.items():
            for setting in candidates:
                if self._is_evidence(setting, topic, is_manager):
                    return Launch(setting, self._beside(setting, by_topic) | {topic: setting})
        return None

    def _decides(self, setting: Setting, topic: Topic) -> bool:
        if not setting.value.pieces or not self.table.settings[topic.value].match("_".join(words(setting.name))):
            return False
        if self.table.pictures.match(str(setting.value).lower()):
            return False
        return topic is Topic.PRIVILEGED or str(setting.value).lower() not in _SWITCHES

    def _is_evidence(self, setting: Setting, topic: Topic, is_manager: bool) -> bool:
        name, value = setting.name, str(setting.value)
        if topic is Topic.RUNTIME:
            return self._host.runtime(value) is not None
        if self._signals.names_helper(name) or self._signals.names_other(name):
            return False
        if topic is Topic.IMAGE:
            is_named = self.says_sandbox(name) or bool(phrase_in(self.table.image_words, name))
            is_helper = self._signals.table.helper_images.match(image_name(value))
            return self.is_sandbox_image(value) or (is_named and not is_helper)
        is_managed = is_manager and not self.table.subject_words.isdisjoint(words(name))
        return topic in (Topic.NAMESPACE, Topic.NETWORK) and (is_managed or self.says_sandbox(name))

    def _beside(self, evidence: Setting, by_topic: dict[Topic, list[Setting]]) -> dict[Topic, Setting]:
        """For each topic, the setting that is most likely about the same sandboxes as the evidence."""
        own = set(words(evidence.name)[:-1])

        def closeness(setting: Setting) -> tuple[bool, int, bool]:
            said: Sequence[str] = words(setting.name)
            is_general = len(said) == 1 or not self.table.subject_words.isdisjoint(said)
            return self.suggests_sandbox(setting.name), len(own.intersection(said)), is_general

        closest = {topic: max(found, key=closeness) for topic, found in by_topic.items() if found}
        return {topic: each for topic, each in closest.items() if any(closeness(each)) and topic is not Topic.IMAGE}
