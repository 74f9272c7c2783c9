"""What each workload runs, and the signs by which the linker may take it for a sandbox."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzer.catalog import Catalog, image_name, patterns, words
from analyzer.catalog.secrets import decoded
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.inventory import Indicator, ValueKind, WorkloadSpec
from analyzer.platforms.cloud import environment
from analyzer.platforms.cloud.assets import ZONE_LABEL, Asset, Assets
from analyzer.platforms.cloud.environment import Handed

# In a module that makes one thing, these leave the naming to the module's call.
_NAMELESS = ("this", "main", "default")


def hostname(asset: Asset) -> str:
    """A name that stands for the address that it will be given."""
    return re.sub(r"[^\w.-]", "-", asset.node.id).lower()


class Describer:
    def __init__(self, assets: Assets, catalog: Catalog, diagnostics: Diagnostics) -> None:
        self.assets = assets
        self.table = table = catalog.table("sandboxes")
        self.diagnostics = diagnostics
        self.known_images = patterns(image for row in table["images"] for image in row["images"])
        self.accounts = frozenset(catalog.table("environments")["sandbox"])
        self.installs = [(row["name"], patterns(row["patterns"])) for row in table["installs"]]

    def program(
        self, asset: Asset, handed: list[Handed], hostnames: Iterable[str], data_paths: Iterable[str], runs_code: bool
    ) -> WorkloadSpec | None:
        """`runs_code` says that another workload sends it code. None for one whose address would mislead.

        The linker takes a name with `sandbox` in it at its word, but an address more often has that from an account,
        an environment or the module around the real sandbox.
        """
        program = WorkloadSpec(
            asset.node,
            environment.texts(asset, asset.type.images),
            environment.command(asset),
            (hostname(asset), *hostnames),
            tuple(data_paths),
            signs=tuple(self._signs(asset, handed)),
        )
        if (
            not self._phrases("strong_names", asset.node.name)
            or runs_code
            or self._is_borne_out(asset, program, handed)
        ):
            return program
        is_explained = ZONE_LABEL in asset.node.labels or self._any_speaks(asset)
        if self._phrases("strong_names", _own_name(asset)) and not is_explained:
            message = f"{asset.node} is not taken for a sandbox on its name alone. If it is one, tag it "
            self.diagnostics.note(Code.POSSIBLE_SANDBOX, f"{message}`{ZONE_LABEL} = sandbox`", asset.node.span)
        return None

    def _signs(self, asset: Asset, handed: list[Handed]) -> Iterator[Indicator]:
        if asset.type.sandbox:
            yield Indicator(asset.type.sandbox, True)
        # The linker would take a word such as `web`, in the name of the task or module, for the container's own.
        said = self._phrases("strong_names", asset.container_name) & {asset.container_name.replace("-", " ")}
        if said and self._phrases("helper_names", asset.node.name):
            yield Indicator(f"is a container named `{asset.container_name}`", True)
        files = (str(each.value) for each in handed if each.form is ValueKind.FILE and asset.type.machine)
        scripts = [text for file in files for text in (file, *decoded(file))]
        for name, pattern in self.installs:
            if any(map(pattern.match, scripts)):
                yield Indicator(f"installs {name} when it starts", True)

    def _is_borne_out(self, asset: Asset, program: WorkloadSpec, handed: list[Handed]) -> bool:
        images = [image_name(str(image)) for image in program.images]
        if program.signs or self._speaks_for_itself(asset):
            return True
        own = _own_name(asset)
        said = self._phrases("strong_names", own)
        if not said or self._any_speaks(asset):
            return False
        if said - self.accounts:
            return True
        if self._is_environment(asset):
            return False
        return bool(
            self._phrases("weak_names", f"{own} {asset.container_name}")
            or any(self._phrases("strong_names", image.rpartition("/")[2]) for image in images)
            or any(each.name in self.table["model_keys"] for each in handed)
        )

    def _speaks_for_itself(self, asset: Asset) -> bool:
        """Whether its image or its container's name says what it is, so that its resource's name need not."""
        images = (image_name(str(image)) for image in environment.texts(asset, asset.type.images))
        return any(map(self.known_images.match, images)) or bool(self._phrases("strong_names", asset.container_name))

    def _any_speaks(self, asset: Asset) -> bool:
        return any(map(self._speaks_for_itself, self.assets.of(asset.resource)))

    def _is_environment(self, asset: Asset) -> bool:
        provider = asset.resource.provider
        tags = [value for key, value in asset.node.labels.items() if key.lower().startswith(("env", "stage"))]
        return not self.accounts.isdisjoint(words(" ".join([provider.alias or "", *tags])))

    def _phrases(self, section: str, name: str) -> set[str]:
        spaced = f" {' '.join(words(name))} "
        return {phrase for phrase in self.table[section] if f" {phrase} " in spaced}


def _own_name(asset: Asset) -> str:
    resource = asset.resource
    own = resource.address.rpartition(f"{resource.type}.")[2]
    return f"{resource.module.rpartition('module.')[2]} {own}" if resource.name in _NAMELESS else own
