"""Reads the Compose projects of a repository into facts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.secrets import SecretFinder
from analyzer.files.workspace import Workspace, folder_of
from analyzer.formats.compose import devcontainers, templates
from analyzer.formats.compose.context import Context, conventions
from analyzer.formats.compose.devcontainers import Devcontainer
from analyzer.formats.compose.discovery import Plan, discover
from analyzer.formats.compose.entries import ComposeChoice
from analyzer.formats.compose.environment import project_environment
from analyzer.formats.compose.loading import Model, load
from analyzer.formats.compose.merging import members, merge, section
from analyzer.formats.compose.recognition import defines_nothing
from analyzer.formats.compose.resources import Resources, lacks_image, undefined
from analyzer.formats.compose.schema import long_form_of
from analyzer.formats.compose.services import containers
from analyzer.formats.compose.shapes import Source
from analyzer.model.diagnostics import Code, Diagnostic, Diagnostics, Level
from analyzer.model.facts.docker import Container, Project
from analyzer.model.nodes import Deployment
from analyzer.model.options import Options
from analyzer.model.spans import Span
from analyzer.model.structs import replace


class _Reading(Struct, frozen=True):
    """A project, with what decides its rivals. `explicit_name` is one that its files or its `.env` give."""

    project: Project
    folder: str
    explicit_name: str | None
    drawn_in: tuple[str, ...]


def read(workspace: Workspace, options: Options, catalog: Catalog) -> list[Project]:
    """Problems go to the workspace's diagnostics, and whatever can be read in spite of them is."""
    context = Context(workspace, catalog.view(conventions), catalog.view(SecretFinder))
    # Where the user gave the one project, other files are only consulted, and their faults are none of this scan's.
    editors = devcontainers.find(workspace, catalog, Diagnostics() if options.compose_files else workspace.diagnostics)
    choices = [ComposeChoice(options.compose_files)] if options.compose_files else options.chosen(ComposeChoice)
    readings = [_read(context.fresh(), Plan(choice), editors) for choice in choices if choice.files]
    if not options.compose_files:
        readings += [_read(context.fresh(), plan, editors) for plan in discover(context, editors, _files(readings))]
        templates.report_unread(context, _files(readings))
    readings = [each for each in readings if each.project.containers or each.project.networks or each.project.volumes]
    _mark_alternatives(readings)
    return _sharing_hosts([each.project for each in readings])


def _files(readings: list[_Reading]) -> set[str]:
    return {path for each in readings for path in (*each.project.deployment.files, *each.drawn_in)}


def _read(context: Context, plan: Plan, editors: Collection[Devcontainer]) -> _Reading:
    choice, workspace = plan.choice, context.workspace
    folder = folder_of(choice.files[0])
    outer = project_environment(context, plan.started_in) if plan.started_in not in (None, folder) else None
    environment = project_environment(context, folder, [(path, choice.span) for path in choice.env_files], outer)
    model = load(context, choice.files, environment, choice.span)
    _check(context, model, plan)

    files = tuple(dict.fromkeys((*choice.files, *model.included)))
    editors = [each for each in editors if set(each.files) <= set(files)]
    for editor in editors:
        model = _with_additions(context, model, editor)
    resources = Resources(context, model)
    found = tuple(_with_signs(container, editors) for container in containers(resources))
    for each in context.diagnostics.sorted():
        is_excused = plan.tentative and each.level is Level.ERROR
        workspace.diagnostics.add(replace(each, level=Level.WARNING, code=Code.UNREAD_TEMPLATE) if is_excused else each)

    name = model.name.literal if model.named else None
    project = Project(
        Deployment(choice.name or _title(choice.files), "compose", files),
        choice.name or name or folder,
        found,
        tuple(resources.networks.values()),
        tuple(resources.volumes.values()),
        choice.host,
    )
    return _Reading(project, folder, None if choice.name else name, model.extended)


def _check(context: Context, model: Model, plan: Plan) -> None:
    """What Compose asks of the merged project."""
    diagnostics = context.diagnostics
    found = [each for each in diagnostics.sorted() if each.level is not Level.NOTE]
    if defines_nothing(model.tree) and not found:
        if not plan.guessed:
            diagnostics.error("this Compose file defines no services", Span(plan.choice.files[0]))
        return
    services = section(model.tree, "services")
    for name, service in members(model.tree, "services").items():
        if lacks_image(service):
            message = f"service `{name}` has no `image` or `build`"
            if plan.guessed:
                message += "; list the files that it is merged with under `deployments` in sandpath.yaml"
            level = Level.WARNING if plan.guessed or model.partial else Level.ERROR
            diagnostics.add(Diagnostic(level, Code.INVALID_INPUT, message, services.keys[name]))
    for reference in undefined(model.tree):
        noun = reference.kind.removesuffix("s")
        if "${" in reference.key:
            diagnostics.blind_spot(
                Code.UNKNOWN_VALUE, f"which {noun} this is depends on a variable that is not set", reference.span
            )
        else:
            hint = context.suggest(reference.key, section(model.tree, reference.kind).entries)
            name = f"{noun} `{reference.key}`" if re.fullmatch(r"[\w./-]+", reference.key) else f"this {noun}"
            # A file that could not be read may well define it.
            level = Level.WARNING if model.partial else Level.ERROR
            message = f"{name} is not defined under `{reference.kind}`.{hint}"
            diagnostics.add(Diagnostic(level, Code.INVALID_INPUT, message, reference.span))


def _title(files: tuple[str, ...]) -> str:
    folder = folder_of(files[0])
    return " + ".join((files[0], *(path.removeprefix(f"{folder}/") for path in files[1:])))


def _with_additions(context: Context, model: Model, editor: Devcontainer) -> Model:
    if editor.service not in members(model.tree, "services"):
        return model
    additions = long_form_of(Source(context, model.environment, "."), editor.additions)
    return replace(model, tree=merge(model.tree, additions))


def _with_signs(container: Container, editors: Collection[Devcontainer]) -> Container:
    signs = tuple(dict.fromkeys(each.sign for each in editors if each.sign and each.service == container.name))
    return replace(container, signs=signs) if signs else container


def _mark_alternatives(readings: list[_Reading]) -> None:
    """What is shared decides: files with no service in common run side by side, even under one project name."""
    sharing: dict[tuple[str, ...], list[_Reading]] = defaultdict(list)
    for reading in readings:
        for path in reading.project.deployment.files:
            sharing["file", reading.folder, path].append(reading)
        for container in reading.project.containers:
            sharing["service", reading.folder, container.name].append(reading)
            if reading.explicit_name:
                sharing["named service", reading.explicit_name, container.name].append(reading)
    for group in {tuple(map(id, group)): group for group in sharing.values() if len(group) > 1}.values():
        for reading in group:
            host = reading.project.host
            reading.project.deployment.alternatives.update(
                other.project.deployment
                for other in group
                if other is not reading and not (host and host == other.project.host)
            )


def _sharing_hosts(projects: list[Project]) -> list[Project]:
    """Projects of one scope that are not alternatives are one project to the engine, so they share its host."""
    counts = Counter(project.scope for project in projects)
    scopes = {project.deployment: project.scope for project in projects}

    def has_company(project: Project) -> bool:
        return counts[project.scope] > 1 + sum(
            scopes[alternative] == project.scope for alternative in project.deployment.alternatives
        )

    return [replace(each, host=each.scope) if not each.host and has_company(each) else each for each in projects]
