"""The signs by which sandboxes, their helpers and their channels are known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from string import digits
from typing import Any

from analyzer.catalog import Catalog, image_name, patterns, words
from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table


class SandboxImage(Row, frozen=True):
    name: str
    images: Globs
    command: str | None = None
    variable: str | None = None
    mount: str | None = None
    manager: bool = False
    beside: bool = False


class Install(Row, frozen=True):
    name: str
    patterns: Globs


class SandboxesTable(Table, frozen=True):
    file = "sandboxes"

    images: tuple[SandboxImage, ...]
    installs: tuple[Install, ...]
    agent_commands: Globs
    strong_names: tuple[str, ...]
    weak_names: tuple[str, ...]
    deployer_names: tuple[str, ...]
    other_names: tuple[str, ...]
    weak_whole_names: frozenset[str]
    helper_names: tuple[str, ...]
    helper_endings: tuple[str, ...]
    helper_images: Globs
    code_endpoints: Globs
    trial_words: tuple[str, ...]
    tool_gateways: Globs
    channels: Globs
    channel_words: tuple[str, ...]
    foreign_words: tuple[str, ...]
    gateway_names: tuple[str, ...]
    model_keys: frozenset[str]
    runner_variables: Globs
    idle_commands: Globs
    placeholder_commands: Globs
    placeholder_profiles: frozenset[str]
    network_variables: Globs


class Signals:
    """rules/catalog/sandboxes.yaml, ready to match."""

    def __init__(self, catalog: Catalog) -> None:
        self.table = table = catalog.table("sandboxes")
        self.known_images = patterns(image for row in table["images"] for image in row["images"])
        self.beside_images = patterns(image for row in table["images"] if row.get("beside") for image in row["images"])
        self.helper_images = patterns(table["helper_images"])
        self.code_endpoints = patterns(table["code_endpoints"])
        self.tool_gateways = patterns(table["tool_gateways"])
        self.channels = patterns(table["channels"])
        self.agent_commands = patterns(table["agent_commands"])
        self.runner_variables = patterns(table["runner_variables"])
        self.idle_commands = patterns(table["idle_commands"])

    def image_rows(self, reference: str) -> Iterator[Mapping[str, Any]]:
        """The rows of `images` that list an image."""
        if self.known_images.match(image := image_name(reference)):
            yield from (row for row in self.table["images"] if patterns(row["images"]).match(image))

    def installed_by(self, scripts: Iterable[str]) -> str | None:
        """The agent or runner that one of the scripts installs."""
        text = " ".join(scripts)
        rows = self.table["installs"] if text else ()
        return next((str(row["name"]) for row in rows if patterns(row["patterns"]).match(text)), None)

    def word_in(self, section: str, name: str) -> str | None:
        """The first phrase of a section that the name has. A number does not change a word: `runner2` is a runner."""
        spaced = f" {' '.join(form for word in words(name) for form in dict.fromkeys((word, word.rstrip(digits))))} "
        return next((str(phrase) for phrase in self.table[section] if f" {phrase} " in spaced), None)

    def sign_in_text(self, token: str) -> str | None:
        """What speaks of a sandbox in one name of a text that could not be analysed: a word, or an image."""
        if self.names_helper(token) or self.word_in("trial_words", token):
            return None
        rows = self.image_rows(token) if "/" in token else ()
        return self.word_in("strong_names", token) or next((str(row["name"]) for row in rows), None)

    def sign_in_name(self, name: str) -> str | None:
        """What speaks of a sandbox in the name of a chart, a release or a module."""
        if self.names_helper(name) or self.word_in("other_names", name):
            return None
        return self.word_in("deployer_names", name) or self.sign_in_text(f"library/{name}")

    def names_helper(self, name: str) -> bool:
        """`sandbox-ui` only serves a sandbox, while `ui-sandbox` is one."""
        last = " ".join(words(name)[-1:])
        return bool(self.word_in("helper_names", name) or self.word_in("helper_endings", last))
