"""Recognises sandboxes by their images, names, runtimes and callers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.catalog import Catalog, image_name, patterns, words
from analyzer.catalog.host import Host
from analyzer.catalog.sandboxes import Signals
from analyzer.catalog.services import Services
from analyzer.link.workloads import Workloads
from analyzer.model.inventory import WorkloadSpec
from analyzer.model.nodes import Node, Predicate


class Recognised(NamedTuple):
    reason: str | Predicate
    manager: bool = False


def recognise(workloads: Workloads, catalog: Catalog) -> dict[Node, Recognised]:
    return _Recogniser(workloads, catalog).run()


def is_suggestive(program: WorkloadSpec, catalog: Catalog) -> bool:
    """Whether a workload's name or image might be a sandbox's, for its owner to decide."""
    signals = catalog.view(Signals)
    names = (program.node.name.rpartition(".")[2], *(image.rpartition("/")[2] for image in _images(program)))
    return any(signals.word_in(section, name) for name in names for section in ("strong_names", "weak_names"))


def _images(program: WorkloadSpec) -> list[str]:
    return [image_name(str(image)) for image in program.images]


class _Recogniser:
    def __init__(self, workloads: Workloads, catalog: Catalog) -> None:
        self.workloads = workloads
        self.catalog = catalog
        self.signals = catalog.view(Signals)
        self.names_by_image: defaultdict[tuple[object, str], set[str]] = defaultdict(set)
        for program in workloads.all:
            for image in _images(program):
                self.names_by_image[program.node.deployment, image].add(program.node.name)

    def run(self) -> dict[Node, Recognised]:
        """Signs are taken in order of strength, because what calls a sandbox is the application and no sandbox."""
        found: dict[Node, Recognised] = {}
        candidates: dict[Node, WorkloadSpec] = {}
        for program in self.workloads.all:
            if known := self.by_image(program):
                found[program.node] = known
            elif sign := next((sign for sign in program.signs if sign.strong and not sign.unless_helper), None):
                found[program.node] = Recognised(Predicate(sign.reason))
            elif not self.is_helper(program) and not program.starts_sandboxes:
                candidates[program.node] = program
                if reason := next(self.strong_signs(program), None):
                    found[program.node] = Recognised(reason)
        gateways = {p.node for p in self.workloads.all if any(map(self.signals.tool_gateways.match, _images(p)))}
        for setting, target in self.workloads.calls:
            holder = setting.holder
            if target in candidates and holder not in found and self.sends_code(setting.name):
                found.setdefault(target, Recognised(f"`{holder.name}` sends it code to run, by `{setting.name}`"))
            elif target in gateways and holder in candidates:
                found.setdefault(holder, Recognised(Predicate(f"is given the tool gateway `{target.name}`")))
        applications = {call.setting.holder for call in self.workloads.calls if call.target in found}
        for node, program in candidates.items():
            if node not in found and node not in applications and (reason := self.weak_signs(program)):
                found[node] = Recognised(reason)
        return found

    def sends_code(self, variable: str) -> bool:
        return bool(self.signals.code_endpoints.match(variable)) and not self.signals.word_in("trial_words", variable)

    def by_image(self, program: WorkloadSpec) -> Recognised | None:
        command = words(" ".join(map(str, program.command)))
        for row in (row for image in program.images for row in self.signals.image_rows(str(image))):
            name, _, value = row.get("variable", "").partition("=")
            is_set = not name or str(self.workloads.variables(program.node).get(name)) == value
            is_mounted = "mount" not in row or any(map(patterns([row["mount"]]).match, program.data_paths))
            if is_set and is_mounted and ("command" not in row or row["command"] in command):
                return Recognised(Predicate(f"runs the image of {row['name']}"), row.get("manager", False))
        return None

    def is_helper(self, program: WorkloadSpec) -> bool:
        images = _images(program)
        return bool(
            program.node in self.workloads.stores
            or self.signals.names_helper(program.node.name)
            or (images and all(map(self.signals.helper_images.match, images)))
            or (len(images) == 1 and self.catalog.view(Services).engine(program))
        )

    def strong_signs(self, program: WorkloadSpec) -> Iterator[str | Predicate]:
        if word := self.signals.word_in("strong_names", program.node.name):
            yield f"its name says `{word}`"
        if runtime := self.catalog.view(Host).runtime(program.runtime):
            yield Predicate(f"runs under {runtime.name}")
        if self.signals.agent_commands.match(" ".join(map(str, program.command))):
            yield "its command starts a coding agent"
        for image in _images(program):
            name = image.rpartition("/")[2]
            # One image may serve as both the application and its sandbox.
            only_user = len(self.names_by_image[program.node.deployment, image]) == 1
            word = self.signals.word_in("strong_names", name)
            if word and only_user and "$" not in name and not self.signals.names_helper(name):
                yield f"its image's name says `{word}`"

    def weak_signs(self, program: WorkloadSpec) -> str | Predicate | None:
        if sign := next((sign for sign in program.signs if sign.strong), None):
            return Predicate(sign.reason)
        name = program.node.name
        if self.signals.word_in("other_names", name) or any(
            self.signals.word_in("helper_names", image.rpartition("/")[2]) for image in _images(program)
        ):
            return None
        word = name if name in self.signals.table["weak_whole_names"] else self.signals.word_in("weak_names", name)
        if not word:
            return None
        seconds = [sign.reason for sign in program.signs]
        if self.signals.idle_commands.match(" ".join(map(str, program.command))):
            seconds.append("idles until it is given commands")
        if any(key in self.signals.table["model_keys"] for key in self.workloads.variables(program.node)):
            seconds.append("holds the key of a language model")
        if any(map(self.signals.runner_variables.match, self.workloads.variables(program.node))):
            seconds.append("registers to run CI jobs")
        return f"its name says `{word}` and it {seconds[0]}" if seconds else None
