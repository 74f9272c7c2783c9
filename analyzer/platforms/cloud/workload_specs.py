"""What each workload runs, and the signs by which the linker may take it for a sandbox."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzer.catalog import Catalog, words
from analyzer.catalog.sandboxes import Signals
from analyzer.model.evidence import Indicator
from analyzer.model.inventory import ValueKind, WorkloadSpec
from analyzer.platforms.cloud import arguments, environment, references
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.environment import Handed
from analyzer.platforms.cloud.lookup import cloud_names
from analyzer.platforms.cloud.signs import CloudSigns


def hostname(asset: Asset) -> str:
    """A name that stands for the address that it will be given."""
    return re.sub(r"[^\w.-]", "-", asset.node.id).lower()


class Describer:
    """Makes the specs of one cloud's workloads."""

    def __init__(self, assets: Assets, catalog: Catalog) -> None:
        self._assets = assets
        self._signals = catalog.view(Signals)
        self._signs = catalog.view(CloudSigns)

    def spec(
        self, asset: Asset, handed: list[Handed], hostnames: Iterable[str] = (), data_paths: Iterable[str] = ()
    ) -> WorkloadSpec:
        """The spec of a workload. Its address would mislead as a name: it has its type and its modules too."""
        name = self._resource_name(asset)
        return WorkloadSpec(
            asset.node,
            images=environment.texts(asset, asset.type.images),
            command=environment.command(asset),
            hostnames=(hostname(asset), *hostnames),
            data_paths=tuple(data_paths),
            indicators=(*self._in_resource(asset, handed), *self._in_names(asset, name, handed)),
            own_name=f"{self._signs.without_stage(name)} {asset.container_name}".strip(),
        )

    def _in_resource(self, asset: Asset, handed: list[Handed]) -> Iterator[Indicator]:
        if asset.type.sandbox:
            yield Indicator("kind", asset.type.sandbox)
        if not asset.type.machine:
            return
        scripts = [str(file.value) for file in handed if file.kind is ValueKind.FILE]
        if program := self._signs.set_up_by(scripts):
            yield Indicator("start-up", program)
        elif variable := self._signs.runner_setting(scripts):
            yield Indicator("runner-settings", variable)
        if kind := self._signs.kind_mentioned(_boot_image(asset)):
            yield Indicator("boot-image", kind)

    def _in_names(self, asset: Asset, name: str, handed: list[Handed]) -> Iterator[Indicator]:
        if (word := self._signs.stage_word(name)) and not self._is_environment(asset):
            yield Indicator("stage-name", word)
        if asset.type.handles_events:
            if self._serves_runners(asset, handed):
                yield Indicator("serves-runners")
            return
        titles = [name, *cloud_names(asset.resource), asset.node.labels.get("Name", "")]
        if kind := self._signs.kind_named([asset.container_name, *(titles if self._is_named_for(asset) else ())]):
            yield Indicator("kind-name", kind)
        elif kind := self._signs.kind_mentioned(asset.resource.module):
            yield Indicator("module-name", kind)

    def _serves_runners(self, asset: Asset, handed: list[Handed]) -> bool:
        has_settings = self._signals.table.runner_variables.match_any(variable.name for variable in handed)
        return has_settings or self._signs.kind_mentioned(asset.resource.address) == self._signs.table.workers.of

    def _resource_name(self, asset: Asset) -> str:
        """What its resource is called. In a module that makes one thing, the naming is left to the module's call."""
        resource = asset.resource
        if not self._is_named_for(asset):
            return ""
        own = resource.address.removeprefix(resource.module).lstrip(".").partition(".")[2]
        if self._signs.telling_words(resource.name):
            return own
        return f"{resource.module.rpartition('module.')[2]} {own.removeprefix(resource.name)}"

    def _is_named_for(self, asset: Asset) -> bool:
        """Whether its resource's name counts for it. A task's does not, once a container shows what it is."""
        return asset.container is None or not any(map(self._speaks_for_itself, self._assets.of(asset.resource)))

    def _speaks_for_itself(self, container: Asset) -> bool:
        images = environment.texts(container, container.type.images)
        name = container.container_name
        is_named = self._signals.strong_word(name) or self._signs.kind_named([name])
        return bool(is_named or any(self._signals.image_rows(str(image)) for image in images))

    def _is_environment(self, asset: Asset) -> bool:
        """Whether `sandbox` names the account or the stage that it is deployed to."""
        provider = asset.resource.provider
        tags = [value for key, value in asset.node.labels.items() if key.lower().startswith(("env", "stage"))]
        return not self._signs.stage_words.isdisjoint(words(" ".join([provider.alias or "", *tags])))


def _boot_image(machine: Asset) -> str:
    """What a machine's image is called, and what it is looked up by."""
    images = arguments.items(machine.definition, machine.type.boot_images)
    lookups = (found.arguments for image in images for found in machine.root.referenced(image) if found.is_data)
    return " ".join(text for tree in (*images, *lookups) for text in references.strings(tree))
