"""What each workload runs, and the indicators by which the linker may take it for a sandbox."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzer.catalog import Catalog, image_name, words
from analyzer.catalog.environments import EnvironmentsTable
from analyzer.catalog.sandboxes import SandboxesTable
from analyzer.catalog.secrets import decoded
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.evidence import Indicator
from analyzer.model.inventory import ValueKind, WorkloadSpec
from analyzer.platforms.cloud import environment
from analyzer.platforms.cloud.assets import ZONE_LABEL, Asset, Assets
from analyzer.platforms.cloud.environment import Handed

# In a module that makes one thing, these leave the naming to the module's call.
_NAMELESS = ("this", "main", "default")


def hostname(asset: Asset) -> str:
    """A name that stands for the address that it will be given."""
    return re.sub(r"[^\w.-]", "-", asset.node.id).lower()


class Describer:
    """Makes the specs of one cloud's workloads."""

    def __init__(self, assets: Assets, catalog: Catalog, diagnostics: Diagnostics) -> None:
        self._assets = assets
        self._table = catalog.read(SandboxesTable)
        self._diagnostics = diagnostics
        self._account_words = catalog.read(EnvironmentsTable).sandbox

    def spec(
        self, asset: Asset, handed: list[Handed], hostnames: Iterable[str], data_paths: Iterable[str], runs_code: bool
    ) -> WorkloadSpec | None:
        """The spec of a workload, or None if its address would mislead. `runs_code` says that another sends it code.

        The linker takes a name with `sandbox` in it at its word, but an address more often has that from an account,
        an environment or the module around the real sandbox.
        """
        spec = WorkloadSpec(
            asset.node,
            environment.texts(asset, asset.type.images),
            environment.command(asset),
            (hostname(asset), *hostnames),
            tuple(data_paths),
            indicators=tuple(self._indicators(asset, handed)),
        )
        if not self._sandbox_phrases(asset.node.name) or runs_code or self._is_borne_out(asset, spec, handed):
            return spec
        is_explained = ZONE_LABEL in asset.node.labels or self._any_speaks(asset)
        if self._sandbox_phrases(_own_name(asset)) and not is_explained:
            message = f"{asset.node} is not taken for a sandbox on its name alone. If it is one, tag it "
            self._diagnostics.note(Code.POSSIBLE_SANDBOX, f"{message}`{ZONE_LABEL} = sandbox`", asset.node.span)
        return None

    def _indicators(self, asset: Asset, handed: list[Handed]) -> Iterator[Indicator]:
        if asset.type.sandbox:
            yield Indicator("kind", asset.type.sandbox)
        # The linker would take a word such as `web`, in the name of the task or module, for the container's own.
        is_named_sandbox = asset.container_name.replace("-", " ") in self._sandbox_phrases(asset.container_name)
        if is_named_sandbox and _phrases(self._table.helper_names, asset.node.name):
            yield Indicator("kind", f"is a container named `{asset.container_name}`")
        if asset.type.machine:
            files = (str(file.value) for file in handed if file.kind is ValueKind.FILE)
            scripts = [text for file in files for text in (file, *decoded(file))]
            for install in self._table.installs:
                if any(map(install.patterns.match, scripts)):
                    yield Indicator("kind", f"installs {install.name} when it starts")

    def _is_borne_out(self, asset: Asset, spec: WorkloadSpec, handed: list[Handed]) -> bool:
        """Whether more than the address of its resource says that it is a sandbox."""
        if spec.indicators or self._speaks_for_itself(asset):
            return True
        phrases = self._sandbox_phrases(_own_name(asset))
        if not phrases or self._any_speaks(asset):
            return False
        if phrases - self._account_words:
            return True
        return not self._is_environment(asset) and self._has_weak_indicator(asset, spec, handed)

    def _has_weak_indicator(self, asset: Asset, spec: WorkloadSpec, handed: list[Handed]) -> bool:
        images = (image_name(str(image)).rpartition("/")[2] for image in spec.images)
        return bool(
            _phrases(self._table.weak_names, f"{_own_name(asset)} {asset.container_name}")
            or any(map(self._sandbox_phrases, images))
            or any(variable.name in self._table.model_keys for variable in handed)
        )

    def _speaks_for_itself(self, asset: Asset) -> bool:
        """Whether its image or its container's name says what it is, so that its resource's name need not."""
        images = (image_name(str(image)) for image in environment.texts(asset, asset.type.images))
        is_known = any(row.images.match(image) for image in images for row in self._table.images)
        return is_known or bool(self._sandbox_phrases(asset.container_name))

    def _any_speaks(self, asset: Asset) -> bool:
        return any(map(self._speaks_for_itself, self._assets.of(asset.resource)))

    def _is_environment(self, asset: Asset) -> bool:
        """Whether `sandbox` names the account or the stage that it is deployed to."""
        provider = asset.resource.provider
        tags = [value for key, value in asset.node.labels.items() if key.lower().startswith(("env", "stage"))]
        return not self._account_words.isdisjoint(words(" ".join([provider.alias or "", *tags])))

    def _sandbox_phrases(self, name: str) -> set[str]:
        return _phrases(self._table.strong_names, name)


def _phrases(listed: Iterable[str], name: str) -> set[str]:
    """The listed phrases that a name has."""
    spaced = f" {' '.join(words(name))} "
    return {phrase for phrase in listed if f" {phrase} " in spaced}


def _own_name(asset: Asset) -> str:
    resource = asset.resource
    own = resource.address.rpartition(f"{resource.type}.")[2]
    return f"{resource.module.rpartition('module.')[2]} {own}" if resource.name in _NAMELESS else own
