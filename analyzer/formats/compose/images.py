"""Which files of the repository the images of a project are built with."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from analyzer.files.workspace import folder_of, within
from analyzer.formats.compose.builds import Recipe, build_of, recipe_of
from analyzer.formats.compose.context import beside
from analyzer.formats.compose.copies import Copy, Removal, file_steps
from analyzer.formats.compose.merging import members, section, string, strings
from analyzer.formats.compose.paths import repository_path
from analyzer.formats.compose.resources import Resources
from analyzer.model.assumptions import all_of, assume
from analyzer.model.diagnostics import InputError
from analyzer.model.facts.docker import Build, BuildInput, HostPath, InputKind
from analyzer.model.memo import remembered
from analyzer.model.placed_files import FilePlaces, PlacedFile
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping
from analyzer.syntax import dockerignore, limits

_MOST_PLACES = 16  # of one file in one stage
_ANY_NAME = "\0"


class _Folder(NamedTuple):
    """A build context, with the rules that keep files out of it."""

    path: HostPath
    span: Span
    ignored: list[dockerignore.IgnoreRule]


class Images:
    """The images that the services of a project build. One may start from another, or copy from it."""

    def __init__(self, services: dict[str, Mapping], resources: Resources) -> None:
        self._services, self._resources = services, resources
        self._recipes = {
            name: recipe for name, service in services.items() if (recipe := recipe_of(service, resources))
        }
        built = {name: _Image(recipe, resources, self._named) for name, recipe in self._recipes.items()}
        self._images = {_tag(string(services[name], "image")): image for name, image in built.items()}
        self._images |= {f"service:{name}": image for name, image in built.items()}
        self._images.pop("", None)

    def build_of(self, name: str) -> Build | None:
        return build_of(self._recipes[name], self._resources) if name in self._recipes else None

    def files_of(self, name: str) -> FilePlaces | None:
        image = self._run_by(name)
        return image.places if image else None

    def inputs_of(self, name: str) -> Callable[[], Iterable[BuildInput]]:
        return partial(self._inputs, name)

    def _named(self, reference: str) -> _Image | None:
        return self._images.get(_tag(reference))

    def _run_by(self, name: str) -> _Image | None:
        if not self._images:
            return None
        return self._images.get(f"service:{name}") or self._named(string(self._services[name], "image"))

    def _inputs(self, name: str) -> Iterator[BuildInput]:
        image = self._run_by(name)
        yield from image.inputs() if image else ()
        for watch in members(section(self._services[name], "develop"), "watch").values():
            path = self._resources.path(string(watch, "path"))
            # Compose leaves out what the build does, too.
            own = dockerignore.parse(section(watch, "ignore").entries)
            takes = partial(_is_watched, path, own, image.context if image else None)
            yield BuildInput(InputKind.WATCHED, path, takes)


class _Image:
    def __init__(self, recipe: Recipe, resources: Resources, named: Callable[[str], _Image | None]) -> None:
        self._recipe, self._resources, self._named = recipe, resources, named
        self._workspace = resources.context.workspace
        self._known: dict[str, list[PlacedFile]] = {}

    def places(self, path: str) -> list[PlacedFile]:
        """Where the image has a file. One that is not here is there only if it exists when the image is built."""
        context = self._resources.context
        self._look_for_env_sample(folder_of(path))
        real = next((missing for missing, sample in context.samples.items() if sample == path), path)
        if not self._copies(real):
            return []
        absent = None if context.is_readable(real) else assume(f"`{real}` is there when the image is built")
        return [placed._replace(assumption=all_of(absent, placed.assumption)) for placed in self._copies(real)]

    @remembered
    def _look_for_env_sample(self, folder: str) -> None:
        context, env_file = self._resources.context, beside(folder, ".env")
        if not context.is_readable(env_file):
            context.sample_of(env_file)

    def inputs(self) -> Iterator[BuildInput]:
        recipe = self._recipe
        if recipe.file:
            yield BuildInput(InputKind.DOCKERFILE, recipe.file, lambda part: not part)
        if not recipe.dockerfile.stages:
            yield BuildInput(InputKind.CONTEXT, self.context.path, partial(_takes, self.context, "."))
        for stage in self._used_stages:
            for step in self._steps[stage]:
                if isinstance(step, Copy) and (folder := self._folders.get(step.origin)):
                    for source in step.sources:
                        yield BuildInput(InputKind.CONTEXT, folder.path, partial(_takes, folder, source))

    @property
    def context(self) -> _Folder:
        return self._folders[""]

    @cached_property
    def _contexts(self) -> dict[str, str]:
        return {name.lower(): value for name, value in strings(self._recipe.build, "additional_contexts").items()}

    @cached_property
    def _folders(self) -> dict[str, _Folder]:
        """The contexts that are folders, by name. A Dockerfile's own ignore file takes the place of the main one's."""
        recipe = self._recipe
        own = [f"{path}.dockerignore"] if recipe.file and (path := repository_path(recipe.file)) else []
        local = {name: written for name, written in self._contexts.items() if not re.match(r"service:|.*://", written)}
        folders = {name: self._folder(self._resources.path(written), []) for name, written in local.items()}
        return folders | {"": self._folder(recipe.context, own)}

    def _folder(self, path: HostPath, preferred: list[str]) -> _Folder:
        inside = repository_path(path)
        candidates = [*preferred, *([beside(inside, ".dockerignore")] if inside else [])]
        file = next(filter(self._resources.context.is_readable, candidates), None)
        return _Folder(path, self._recipe.build.span, self._ignore_rules(file) if file else [])

    def _ignore_rules(self, file: str) -> list[dockerignore.IgnoreRule]:
        try:
            rules = dockerignore.parse(self._workspace.text(file).splitlines())
            if len(rules) > limits.IGNORE_PATTERNS:
                raise InputError(f"`{file}` has more than {limits.IGNORE_PATTERNS:,} patterns", Span(file))
        except InputError as error:
            self._workspace.report(error)
            return []
        return rules

    @cached_property
    def _steps(self) -> list[list[Copy | Removal]]:
        return file_steps(self._recipe.dockerfile, strings(self._recipe.build, "args"))

    @cached_property
    def _used_stages(self) -> list[int]:
        """The target stage and those that it needs, in their order."""
        dockerfile = self._recipe.dockerfile
        used = {dockerfile.target(string(self._recipe.build, "target"))}
        for index in reversed(range(len(dockerfile.stages))):
            if index in used:
                used.add(dockerfile.stages[index].parent)
                used.update(step.stage for step in self._steps[index] if isinstance(step, Copy))
        return [index for index in range(len(dockerfile.stages)) if index in used]

    def _copies(self, path: str) -> list[PlacedFile]:
        if path not in self._known:
            self._known[path] = []  # images may be built from each other
            stages: dict[int | None, list[PlacedFile]] = {}
            held: list[PlacedFile] = []
            for index in self._used_stages:
                stage = self._recipe.dockerfile.stages[index]
                held = self._from(stage.base, path) if stage.parent is None else stages[stage.parent]
                for step in self._steps[index]:
                    held = self._after(step, held, path, stages)
                stages[index] = held
            self._known[path] = held
            if self._known[path] and self._recipe.span_of(1).file in self._workspace.tree.files:
                self._workspace.record(self._recipe.span_of(1).file)
        return self._known[path]

    def _after(
        self, step: Copy | Removal, held: list[PlacedFile], path: str, stages: dict[int | None, list[PlacedFile]]
    ) -> list[PlacedFile]:
        if isinstance(step, Removal):
            return [placed for placed in held if not step.removes(placed.at)]
        offered = self._from(step.origin, path) if step.stage is None else stages.get(step.stage, [])
        added = [
            PlacedFile(
                path=path,
                at=at,
                span=placed.span if placed.at.startswith("/") else self._recipe.span_of(step.line),
                assumption=all_of(placed.assumption, step.assumption),
            )
            for placed in offered
            for at in step.destinations(placed.at.lstrip("/"))
        ]
        return list({placed.at: placed for placed in (*held, *added)}.values())[:_MOST_PLACES]

    def _from(self, origin: str, path: str) -> list[PlacedFile]:
        """Where a context or another image has a file. In a context, the path is relative."""
        if origin in self._folders:
            return self._in_context(origin, path)
        image = self._named(self._contexts.get(origin, origin).removeprefix("docker-image://"))
        return image._copies(path) if image else []

    @remembered
    def _in_context(self, name: str, path: str) -> list[PlacedFile]:
        folder = self._folders[name]
        relative = _below(folder.path, path)
        is_sent = relative and not dockerignore.is_excluded(folder.ignored, relative)
        return [PlacedFile(path, relative, folder.span)] if relative and is_sent else []


def _tag(reference: str) -> str:
    return reference.removesuffix(":latest")


def _below(folder: HostPath, path: str) -> str | None:
    top = repository_path(folder)
    if top is None or path == top or not within(path, top):
        return None
    return path if top == "." else path.removeprefix(f"{top}/")


def _takes(folder: _Folder, source: str, part: str) -> bool:
    """Whether a source of `COPY` may take something that is written in a part of a context."""
    if not part:
        return True
    depth = part.count("/") + 1
    start, rest = "/".join(source.split("/")[:depth]), source.split("/")[depth:]
    if source != "." and not dockerignore.matched_part(start, part):
        return False
    kept = [rule.pattern for rule in folder.ignored if not rule.excludes and within(rule.pattern, part)]
    probes = [posixpath.join(part, *rest, _ANY_NAME), *kept]
    return not all(dockerignore.is_excluded(folder.ignored, probe) for probe in probes)


def _is_watched(path: HostPath, own: list[dockerignore.IgnoreRule], context: _Folder | None, part: str) -> bool:
    probe = posixpath.join(part, _ANY_NAME)
    top = repository_path(path)
    in_context = _below(context.path, beside(top, probe)) if context and top else None
    is_unbuilt = context and in_context and dockerignore.is_excluded(context.ignored, in_context)
    return not is_unbuilt and not dockerignore.is_excluded(own, probe)
