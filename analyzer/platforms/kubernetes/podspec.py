"""The containers and volumes of a pod template, and which of them the pod's own code can get at."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from msgspec import Struct

from analyzer.model.assumptions import Assumption, assume
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field

# Volumes that the kubelet fills and no container can write to.
_FILLED = ("secret", "configMap", "projected", "downwardAPI", "image")


class Stage(Enum):
    MAIN = "container"
    SIDECAR = "sidecar"
    INIT = "init container"
    EPHEMERAL = "ephemeral container"
    CLAIM = "claim"  # no container, but the variables that a claim adds to one


class Mount(Struct, frozen=True):
    """`volume` is the entry of `volumes`, or None where a claim template stands for it."""

    name: str
    field: Field
    volume: Field | None
    writable: Tristate


class Container(Struct, frozen=True):
    """`exposed` says whether what it holds is open to the pod's main containers; `assumption` explains a maybe."""

    name: str
    stage: Stage
    field: Field
    mounts: tuple[Mount, ...]
    exposed: Tristate = Tristate.YES
    assumption: Assumption | None = None
    inline: bool = False


class PodSpec(Struct, frozen=True):
    """`specs` are the mappings that set the pod's fields, the one that wins first."""

    specs: tuple[Field, ...]
    containers: tuple[Container, ...]

    def __getitem__(self, key: str) -> Field:
        found = [spec[key] for spec in self.specs]
        return next((field for field in found if field.present), found[0])

    @property
    def exposed(self) -> list[Container]:
        return [container for container in self.containers if container.exposed is not Tristate.NO]


def read_pod(spec: Field | None, inline: Sequence[Field], own_volumes: bool) -> PodSpec:
    """`inline` mappings are both a container and a pod; their `volumes` are not a pod's if they are `own_volumes`."""
    specs = tuple(field for field in (spec, *inline) if field)
    holders = [field for field in specs if field is spec or not own_volumes]
    volumes = {item["name"].string(): item for holder in holders for item in holder["volumes"].items()}
    found = [Container("", Stage.MAIN, field, _mounts(field, volumes), inline=True) for field in inline]
    if spec:
        for key, stage in (
            ("containers", Stage.MAIN),
            ("initContainers", Stage.INIT),
            ("ephemeralContainers", Stage.EPHEMERAL),
        ):
            found += [_container(item, stage, volumes) for item in spec[key].items()]
    found += [_container(item, Stage.MAIN, volumes) for field in inline for item in field["sidecarContainers"].items()]
    one_process_space = spec is not None and spec["shareProcessNamespace"].truth() is not Tristate.NO
    shared = {mount.name for each in found if each.stage is Stage.MAIN for mount in each.mounts if _has_data(mount)}
    return PodSpec(specs, tuple(_placed(container, shared, one_process_space) for container in found))


def around(pod: PodSpec, sandboxes: Sequence[Container]) -> PodSpec:
    """Where only some main containers are the sandbox, the others are to it what sidecars are."""
    one_process_space = pod["shareProcessNamespace"].truth() is not Tristate.NO
    shared = {mount.name for each in sandboxes for mount in each.mounts if _has_data(mount)}

    def placed(container: Container) -> Container:
        if container.stage is not Stage.MAIN or container.inline or container in sandboxes or one_process_space:
            return container
        if any(mount.name in shared for mount in container.mounts):
            return container
        assumption = assume(f"container `{container.name}` can be taken over through localhost")
        return replace(container, exposed=Tristate.MAYBE, assumption=assumption)

    return PodSpec(pod.specs, tuple(map(placed, pod.containers)))


def _container(field: Field, stage: Stage, volumes: dict[str, Field]) -> Container:
    if stage is Stage.INIT and (field["restartPolicy"].string() == "Always" or field["restartPolicy"].unknown):
        stage = Stage.SIDECAR
    return Container(field["name"].string(), stage, field, _mounts(field, volumes))


def _mounts(container: Field, volumes: dict[str, Field]) -> tuple[Mount, ...]:
    return tuple(
        Mount(name := item["name"].string(), item, volumes.get(name), ~item["readOnly"].truth())
        for key in ("volumeMounts", "volumeDevices")
        for item in container[key].items()
    )


def _has_data(mount: Mount) -> bool:
    return mount.volume is None or not any(mount.volume[source].present for source in _FILLED)


def _placed(container: Container, shared: set[str], one_process_space: bool) -> Container:
    """An init container has ended before the pod's code starts, so only a volume can join the two."""
    joined = any(mount.name in shared for mount in container.mounts)
    title = f"{container.stage.value} `{container.name}`"
    if container.stage is Stage.INIT and not joined:
        exposed, assumption = Tristate.NO, None
    elif container.stage is Stage.INIT:
        exposed, assumption = (
            Tristate.MAYBE,
            assume(f"{title} leaves what it holds in their shared volume, or runs what it finds there"),
        )
    elif container.stage is Stage.SIDECAR and not joined and not one_process_space:
        exposed, assumption = Tristate.MAYBE, assume(f"{title} can be taken over through localhost")
    else:
        return container
    return Container(container.name, container.stage, container.field, container.mounts, exposed, assumption)
