"""Finds the lists of Compose files that are deployed together."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct, field

from analyzer.files.workspace import folder_of, join
from analyzer.formats.compose import templates
from analyzer.formats.compose.context import Context, beside
from analyzer.formats.compose.devcontainers import Devcontainer
from analyzer.formats.compose.entries import ComposeChoice
from analyzer.formats.compose.environment import project_environment
from analyzer.formats.compose.outlines import Outline, completes, outline, stacks
from analyzer.formats.compose.recognition import ENDINGS, Verdict, is_sample, is_template, recognise
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span


class Plan(Struct, frozen=True):
    """Files to read as one project. With `tentative`, they may never have been meant to run as they are, so their
    faults are blind spots. `guessed` says that we paired them. `started_in` is the folder whose `.env` lists them.
    """

    choice: ComposeChoice
    tentative: bool = False
    guessed: bool = False
    started_in: str | None = None


def discover(context: Context, devcontainers: Collection[Devcontainer], taken: Collection[str]) -> list[Plan]:
    """The projects of the scanned paths, leaving the `taken` files alone."""
    search = _Search(context)
    found = [path for path in context.workspace.candidates(*ENDINGS) if path not in taken]
    found += sorted({*_named_otherwise(context), *templates.readable(context)}.difference(taken))
    files = search.without_samples([path for path in found if search.verdict(path) is not Verdict.OTHER])
    declared = [
        *search.listed_in_env(files),
        *(Plan(ComposeChoice(each.files, span=each.span)) for each in devcontainers),
    ]
    declared = [plan for plan in declared if not all(path in taken for path in plan.choice.files)]
    return search.plans(files, declared)


def _named_otherwise(context: Context) -> Iterator[str]:
    """Files that the user named, and that are Compose files in spite of their ending."""
    workspace = context.workspace
    for path in workspace.paths:
        if not path.lower().endswith(ENDINGS) and workspace.tree.is_file(path):
            text = workspace.peek(path)
            if text.startswith("services:") or "\nservices:" in text or ('"services"' in text and '"image"' in text):
                yield path


class _Search(Struct):
    context: Context
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    outlines: dict[str, Outline] = field(default_factory=dict)
    folders: dict[str, list[str]] = field(default_factory=dict)

    def verdict(self, path: str) -> Verdict:
        if path not in self.verdicts:
            self.verdicts[path] = recognise(self.context, path)
        return self.verdicts[path]

    def outline(self, path: str) -> Outline:
        if path not in self.outlines:
            self.outlines[path] = outline(self.context, path)
        return self.outlines[path]

    def without_samples(self, files: list[str]) -> list[str]:
        real = {folder_of(path) for path in files if self.verdict(path) is Verdict.COMPOSE and not self.is_sample(path)}
        samples = {path for path in files if self.is_sample(path) and folder_of(path) in real}
        used = {each for path in files if path not in samples for each in self.drawn_in(path)} if samples else set()
        self.context.workspace.skipped |= samples - used
        return [path for path in files if path not in samples]

    def is_sample(self, path: str) -> bool:
        return is_sample(self.context, path) and not self.context.workspace.is_named(path)

    def drawn_in(self, path: str) -> tuple[str, ...]:
        text = self.context.workspace.peek(path)
        if "include" not in text and "extends" not in text:
            return ()
        return (*self.outline(path).included, *self.outline(path).extended)

    def listed_in_env(self, files: list[str]) -> Iterator[Plan]:
        """The projects that COMPOSE_FILE gives."""
        workspace = self.context.workspace
        folders = {*map(folder_of, files), *filter(workspace.tree.is_folder, workspace.paths)}
        for folder in sorted(folders):
            path = beside(folder, ".env")
            source = path if self.context.is_readable(path) else self.context.sample_of(path)
            if source is None or "COMPOSE_FILE" not in workspace.peek(source):
                continue
            environment = project_environment(self.context.fresh(), folder)
            if not (written := environment.literal("COMPOSE_FILE")):
                continue
            span = environment.lookup("COMPOSE_FILE").span
            separator = environment.literal("COMPOSE_PATH_SEPARATOR") or (";" if ";" in written else ":")
            listed = [join(folder, each.replace("\\", "/")) for each in written.split(separator) if each]
            here = tuple(each for each in listed if each and workspace.tree.is_file(each))
            if len(here) < len(listed):
                workspace.diagnostics.blind_spot(
                    Code.UNREAD_DEPLOYMENT, "a file that COMPOSE_FILE lists is not in the repository", span
                )
            if here:
                yield Plan(ComposeChoice(here, span=span), started_in=folder)

    def plans(self, files: list[str], declared: list[Plan]) -> list[Plan]:
        plans = {plan.choice.files: plan for plan in reversed(declared)}
        placed = {path for plan in declared for path in plan.choice.files}
        # A devcontainer is one way to run a standard file, but COMPOSE_FILE takes the place of the usual way.
        replaced = {path for plan in declared if plan.started_in for path in plan.choice.files}
        parts = self.parts([*files, *sorted(placed)])
        for path in files:
            default = () if path in replaced else self.default_files(path)
            is_part = path in parts or (path in placed and self.outline(path).is_overlay)
            if len(default) > 1 or (default and not is_part):
                plans.setdefault(default, self.plan(default))
                placed.update(default)
        rest = [path for path in files if path not in placed and path not in parts]
        for plan in self.alternatives_and_overlays(rest):
            plans.setdefault(plan.choice.files, plan)
        # A base that cannot run alone is only deployed with its overlays.
        bases = {each[0] for each in plans if len(each) > 1}
        return [
            plans[each]
            for each in sorted(plans)
            if len(each) > 1 or each[0] not in bases or not self.outline(each[0]).needs
        ]

    def parts(self, files: list[str]) -> set[str]:
        """The files that are read through others. Of files that only draw each other in, one is left to be read."""
        standard = self.context.conventions.standard_names
        drawn = {
            path: {
                each
                for each in self.drawn_in(path)
                if each != path and (each in self.outline(path).included or posixpath.basename(each) not in standard)
            }
            for path in files
        }
        parts = set[str]().union(*drawn.values())
        reached = set[str]().union(*(drawn[path] for path in files if path not in parts))
        for path in sorted(files, key=lambda path: (posixpath.basename(path) not in standard, -len(drawn[path]))):
            if path in parts and path not in reached:
                parts.remove(path)
                reached |= drawn[path]
        return parts

    def default_files(self, path: str) -> tuple[str, ...]:
        """What `docker compose` reads with no arguments, if that starts with this file."""
        workspace, conventions = self.context.workspace, self.context.conventions
        if posixpath.basename(path) not in conventions.standard_names:
            return ()
        if path != next(self.present(folder_of(path), conventions.standard_names), path):
            return ()
        for override in self.present(folder_of(path), conventions.override_names, ignored=True):
            if override in workspace.tree.files or workspace.is_named(override):
                return (path, override)
            workspace.diagnostics.note(
                Code.IGNORED_FILE, f"`{override}` is ignored by git, so it is not read", Span(override)
            )
        return (path,)

    def present(self, folder: str, names: Iterable[str], ignored: bool = False) -> Iterator[str]:
        workspace = self.context.workspace
        for path in (beside(folder, name) for name in names):
            if (workspace.tree.is_file(path) if ignored else path in workspace.tree.files) and not workspace.excluded(
                path
            ):
                yield path

    def alternatives_and_overlays(self, files: list[str]) -> Iterator[Plan]:
        for path in files:
            own, folder = self.outline(path), folder_of(path)
            nearby = self.neighbours(folder)
            if own.is_overlay and folder != ".":
                nearby += self.neighbours(folder_of(folder))
            if own.is_overlay:
                found = stacks(own, nearby)
            else:
                found = [(base.path, path) for base in nearby if completes(own, base)]
            yield from (self.plan(each, guessed=True) for each in found)
            if not found and self.verdict(path) is Verdict.COMPOSE:
                yield self.plan((path,), guessed=own.is_overlay and own.rank < 2)

    def neighbours(self, folder: str) -> list[Outline]:
        """The Compose files of a folder, scanned or not: an overlay that is scanned brings in its base."""
        workspace = self.context.workspace
        if not self.folders:
            self.folders = defaultdict(list)
            for path in sorted(each for each in workspace.tree.files if each.lower().endswith(ENDINGS)):
                self.folders[folder_of(path)].append(path)
        return [
            self.outline(path)
            for path in self.folders[folder]
            if not workspace.excluded(path)
            and path not in workspace.skipped
            and self.verdict(path) is not Verdict.OTHER
        ]

    def plan(self, files: tuple[str, ...], guessed: bool = False) -> Plan:
        tentative = any(
            self.is_sample(path) or (is_template(self.context, path) and not self.context.workspace.is_named(path))
            for path in files
        )
        return Plan(ComposeChoice(files), tentative, guessed)
