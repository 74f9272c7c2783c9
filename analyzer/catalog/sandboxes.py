"""The images, names and commands by which sandboxes, their helpers and their channels are recognised."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from string import digits

from analyzer.catalog import Catalog, image_name, words
from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table
from analyzer.model.evidence import Indicator
from analyzer.model.memo import remembered


class SandboxImage(Row, frozen=True):
    name: str
    images: Globs
    command: str | None = None
    variable: str | None = None
    mount: str | None = None
    manager: bool = False
    beside: bool = False
    agent: bool = False

    @property
    def is_conditional(self) -> bool:
        """Whether the image is a sandbox only with a certain command, variable or mount."""
        return (self.command, self.variable, self.mount) != (None, None, None)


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
    ci_scalers: frozenset[str]
    tool_gateways: Globs
    channels: Globs
    channel_words: tuple[str, ...]
    foreign_words: tuple[str, ...]
    gateway_names: tuple[str, ...]
    model_keys: frozenset[str]
    runner_variables: Globs
    kernel_variables: Globs
    idle_commands: Globs
    waiting_commands: Globs
    nesting_grants: Globs
    hardware_devices: Globs
    sample_files: Globs
    placeholder_commands: Globs
    placeholder_profiles: frozenset[str]
    network_variables: Globs


def phrase_in(phrases: Iterable[str], name: str) -> str | None:
    """The first of these phrases that a name contains. A number does not change a word: `runner2` is a runner."""
    spaced = _spaced(name)
    return next((phrase for phrase in phrases if f" {phrase} " in spaced), None)


@lru_cache(maxsize=1 << 14)
def _spaced(name: str) -> str:
    """The words of a name between spaces, each with and without its number."""
    spellings = (spelling for word in words(name) for spelling in dict.fromkeys((word, word.rstrip(digits))))
    return f" {' '.join(spellings)} "


class Signals:
    """Tells what a name, an image or a script says about being a sandbox."""

    def __init__(self, catalog: Catalog) -> None:
        self.table = catalog.read(SandboxesTable)
        self.beside_images = Globs.union(row.images for row in self.table.images if row.beside)
        self._known_images = Globs.union(row.images for row in self.table.images)

    @remembered
    def image_rows(self, reference: str) -> list[SandboxImage]:
        """The rows of `images` that list an image."""
        parts = image_name(reference).split("/")
        # A registry may mirror an image under a longer path, or keep it at its top, with no owner.
        spellings = ("/".join(parts), "/".join(parts[-2:]), f"/{parts[-1]}")
        if not self._known_images.match_any(spellings):
            return []
        return [row for row in self.table.images if row.images.match_any(spellings)]

    def installed_by(self, scripts: Iterable[str]) -> str | None:
        """The agent or runner that one of the scripts installs."""
        text = " ".join(scripts)
        if not text:
            return None
        return next((row.name for row in self.table.installs if row.patterns.match(text)), None)

    @remembered
    def strong_word(self, name: str) -> str | None:
        """The word of a name that is enough to make it a sandbox's."""
        return phrase_in(self.table.strong_names, name)

    def weak_word(self, name: str) -> str | None:
        """The word of a name that suggests a sandbox, unless the name is that of a helper or another kind of agent."""
        if self.names_helper(name) or self.names_other(name):
            return None
        return phrase_in(self.table.weak_names, name)

    def only_exits(self, command: str) -> bool:
        return bool(self.table.placeholder_commands.match(command.replace('"', "").replace("'", "")))

    def does_nothing(self, command: str) -> bool:
        return self.only_exits(command) or bool(self.table.waiting_commands.match(command))

    def nesting(self, grants: Iterable[str]) -> list[Indicator]:
        """The signs among a container's capabilities, devices and security options that it jails programs itself."""
        return [Indicator("nesting", grant) for grant in grants if self.table.nesting_grants.match(grant)]

    @remembered
    def suggests_sandbox(self, name: str) -> bool:
        return bool(self.strong_word(name) or phrase_in(self.table.weak_names, name))

    @remembered
    def names_helper(self, name: str) -> bool:
        """Whether the name is that of something which only serves a sandbox: `sandbox-ui` is, `ui-sandbox` is not."""
        last = " ".join(words(name)[-1:])
        return bool(phrase_in(self.table.helper_names, name) or phrase_in(self.table.helper_endings, last))

    def names_other(self, name: str) -> bool:
        """Whether the name is that of an agent or a runner of another kind, such as one for monitoring."""
        return phrase_in(self.table.other_names, name) is not None

    @remembered
    def sign_in_text(self, token: str) -> str | None:
        """The word or image that indicates a sandbox in one name of a text that could not be analysed."""
        rows = self.image_rows(token) if "/" in token else []
        sign = self.strong_word(token) or (rows[0].name if rows else None)
        if sign is None or self.names_helper(token) or phrase_in(self.table.trial_words, token):
            return None
        return sign

    @remembered
    def is_launcher_image(self, reference: str) -> bool:
        """Whether an image is that of a program which starts sandboxes."""
        return any(row.manager for row in self.image_rows(reference))

    def sign_in_name(self, name: str) -> str | None:
        """The word or image that indicates a sandbox in the name of a chart, a release or a module."""
        if self.names_helper(name) or self.names_other(name):
            return None
        return phrase_in(self.table.deployer_names, name) or self.sign_in_text(f"library/{name}")
