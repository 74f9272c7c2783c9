"""The signs, in a workload's kind, labels and pod template, for and against its being a sandbox."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from analyzer.catalog import Catalog
from analyzer.catalog.host import Host
from analyzer.catalog.sandboxes import Signals
from analyzer.catalog.services import Services
from analyzer.model.assumptions import assume
from analyzer.model.evidence import Indicator
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.podspec import Container, PodSpec, Stage


def of_pod(pod: PodSpec, kind: str, catalog: Catalog) -> Iterator[Indicator]:
    signals = catalog.view(Signals)
    if kind == "DaemonSet":
        yield Indicator("every-node")
        if pod.main and all(signals.does_nothing(_command(container)) for container in pod.main):
            yield Indicator("warms-image")
    running = [container for container in pod.containers if container.stage in (Stage.MAIN, Stage.SIDECAR)]
    if len(running) > 1 and any(catalog.view(Services).is_whole_engine(_image(container)) for container in running):
        yield Indicator("own-engine")
    for container in pod.main:
        yield from _of_container(container, catalog)


def of_file(path: str, kind: str, signals: Signals) -> Iterator[Indicator]:
    """A pod that no controller keeps, in a file that is named as a sample, is seldom deployed."""
    if kind == "Pod" and signals.table.sample_files.match(posixpath.basename(path)):
        yield Indicator("sample-pod")


def scripts(pod: PodSpec) -> tuple[str, ...]:
    """The commands by which any of the pod's containers installs something."""
    return tuple(command for command in map(_command, pod.containers) if "install" in command)


def with_working_init(pod: PodSpec, signals: Signals) -> PodSpec:
    """The pod, in which an init container is exposed if it may be the one that runs the untrusted code."""

    def with_exposure(container: Container) -> Container:
        if container.stage is not Stage.INIT or container.exposed is not Tristate.NO:
            return container
        is_named = signals.strong_word(container.name) and not signals.names_helper(container.name)
        if not is_named and not all(signals.only_exits(_command(main)) for main in pod.main):
            return container
        assumption = assume(f"init container `{container.name}` is the one that runs the untrusted code")
        return replace(container, exposed=Tristate.MAYBE, assumption=assumption)

    return PodSpec(pod.specs, tuple(map(with_exposure, pod.containers)))


def _of_container(container: Container, catalog: Catalog) -> Iterator[Indicator]:
    security = container.field["securityContext"]
    if security["privileged"].truth() is Tristate.YES:
        yield Indicator("privileged")
    yield from catalog.view(Signals).nesting(security["capabilities"]["add"].strings())
    if any(catalog.view(Host).is_engine_socket(volume["hostPath"]["path"].string()) for volume in container.volumes):
        yield Indicator("engine-socket")
    if container.field["tty"].truth() is Tristate.YES:
        yield Indicator("terminal")


def _command(container: Container) -> str:
    return " ".join(map(str, (*container.field["command"].texts(), *container.field["args"].texts())))


def _image(container: Container) -> str:
    return container.field["image"].string()
