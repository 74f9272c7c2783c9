"""Recognises sandboxes by their images, names, runtimes and callers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.catalog import Catalog, words
from analyzer.catalog.globs import Globs
from analyzer.catalog.host import Host
from analyzer.catalog.sandboxes import SandboxImage, Signals, phrase_in
from analyzer.catalog.services import Services
from analyzer.link.workloads import Workloads, command_line, image_names
from analyzer.model.inventory import WorkloadSpec
from analyzer.model.nodes import Deployment, Node, Predicate


class Recognised(NamedTuple):
    """Why a workload is taken for a sandbox. A `manager` starts further sandboxes itself."""

    reason: str | Predicate
    manager: bool = False


def recognise(workloads: Workloads, catalog: Catalog) -> dict[Node, Recognised]:
    """The sandboxes among the workloads.

    Indicators are taken in order of strength, because what calls a sandbox is the application and no sandbox.
    """
    recogniser = _Recogniser(workloads, catalog)
    recogniser.by_strong_indicators()
    recogniser.by_calls()
    recogniser.by_weak_indicators()
    return recogniser.sandboxes


def is_suggestive(workload: WorkloadSpec, catalog: Catalog) -> bool:
    """Whether a workload's name or image might be a sandbox's, for its owner to decide."""
    names = (workload.node.name.rpartition(".")[2], *_image_base_names(workload))
    return any(map(catalog.view(Signals).suggests_sandbox, names))


def _image_base_names(workload: WorkloadSpec) -> list[str]:
    return [image.rpartition("/")[2] for image in image_names(workload)]


class _Recogniser:
    def __init__(self, workloads: Workloads, catalog: Catalog) -> None:
        self.sandboxes: dict[Node, Recognised] = {}
        self._eligible: dict[Node, WorkloadSpec] = {}  # neither helpers nor launchers
        self._workloads = workloads
        self._catalog = catalog
        self._signals = catalog.view(Signals)
        self._table = self._signals.table
        self._names_by_image: defaultdict[tuple[Deployment | None, str], set[str]] = defaultdict(set)
        for workload in workloads.all:
            for image in image_names(workload):
                self._names_by_image[workload.node.deployment, image].add(workload.node.name)

    def by_strong_indicators(self) -> None:
        for workload in self._workloads.all:
            if certain := self._by_image(workload) or _by_platform(workload):
                self.sandboxes[workload.node] = certain
            elif not self._is_helper(workload) and not workload.starts_sandboxes:
                self._eligible[workload.node] = workload
                if reason := next(self._strong_reasons(workload), None):
                    self.sandboxes[workload.node] = Recognised(reason)

    def by_calls(self) -> None:
        """A workload is a sandbox if it is sent code to run, or is given a tool gateway."""
        gateway_images = self._table.tool_gateways
        gateways = {
            workload.node for workload in self._workloads.all if gateway_images.match_any(image_names(workload))
        }
        for setting, target in self._workloads.calls:
            caller = setting.holder
            if target in self._eligible and caller not in self.sandboxes and self._sends_code(setting.name):
                reason = f"`{caller.name}` sends it code to run, by `{setting.name}`"
                self.sandboxes.setdefault(target, Recognised(reason))
            elif target in gateways and caller in self._eligible:
                self.sandboxes.setdefault(caller, Recognised(Predicate(f"is given the tool gateway `{target.name}`")))

    def by_weak_indicators(self) -> None:
        applications = {call.setting.holder for call in self._workloads.calls if call.target in self.sandboxes}
        for node, workload in self._eligible.items():
            if node not in self.sandboxes and node not in applications and (reason := self._weak_reason(workload)):
                self.sandboxes[node] = Recognised(reason)

    def _sends_code(self, variable: str) -> bool:
        return bool(self._table.code_endpoints.match(variable)) and not phrase_in(self._table.trial_words, variable)

    def _by_image(self, workload: WorkloadSpec) -> Recognised | None:
        for image in workload.images:
            for row in self._signals.image_rows(str(image)):
                if self._meets_conditions(workload, row):
                    return Recognised(Predicate(f"runs the image of {row.name}"), row.manager)
        return None

    def _meets_conditions(self, workload: WorkloadSpec, row: SandboxImage) -> bool:
        name, _, value = (row.variable or "").partition("=")
        is_set = not name or str(self._workloads.variables(workload.node).get(name)) == value
        is_mounted = row.mount is None or Globs([row.mount]).match_any(workload.data_paths)
        is_run = row.command is None or row.command in words(command_line(workload))
        return is_set and is_mounted and is_run

    def _is_helper(self, workload: WorkloadSpec) -> bool:
        images = image_names(workload)
        return bool(
            workload.node in self._workloads.stores
            or self._signals.names_helper(workload.node.name)
            or (images and all(map(self._table.helper_images.match, images)))
            or (len(images) == 1 and self._catalog.view(Services).engine(workload))
        )

    def _strong_reasons(self, workload: WorkloadSpec) -> Iterator[str | Predicate]:
        if word := self._signals.strong_word(workload.node.name):
            yield f"its name says `{word}`"
        if runtime := self._catalog.view(Host).runtime(workload.runtime):
            yield Predicate(f"runs under {runtime.name}")
        if self._table.agent_commands.match(command_line(workload)):
            yield "its command starts a coding agent"
        for image in image_names(workload):
            name = image.rpartition("/")[2]
            # One image may serve as both the application and its sandbox.
            only_user = len(self._names_by_image[workload.node.deployment, image]) == 1
            word = self._signals.strong_word(name)
            if word and only_user and "$" not in name and not self._signals.names_helper(name):
                yield f"its image's name says `{word}`"

    def _weak_reason(self, workload: WorkloadSpec) -> str | Predicate | None:
        """A suggestive name counts only together with a second indicator."""
        for indicator in workload.indicators:
            if indicator.strong:
                return Predicate(indicator.reason)
        word = self._weak_word(workload)
        if word and (second := next(self._second_reasons(workload), None)):
            return f"its name says `{word}` and it {second}"
        return None

    def _weak_word(self, workload: WorkloadSpec) -> str | None:
        name = workload.node.name
        has_helper_image = any(phrase_in(self._table.helper_names, image) for image in _image_base_names(workload))
        if has_helper_image or self._signals.names_other(name):
            return None
        return name if name in self._table.weak_whole_names else phrase_in(self._table.weak_names, name)

    def _second_reasons(self, workload: WorkloadSpec) -> Iterator[str]:
        variables = self._workloads.variables(workload.node)
        yield from (indicator.reason for indicator in workload.indicators)
        if self._table.idle_commands.match(command_line(workload)):
            yield "idles until it is given commands"
        if not self._table.model_keys.isdisjoint(variables):
            yield "holds the key of a language model"
        if self._table.runner_variables.match_any(variables):
            yield "registers to run CI jobs"


def _by_platform(workload: WorkloadSpec) -> Recognised | None:
    """An indicator that the platform saw, and that holds whatever else the workload looks like."""
    for indicator in workload.indicators:
        if indicator.strong and not indicator.unless_helper:
            return Recognised(Predicate(indicator.reason))
    return None
