"""Finds what would be applied in a repository: Terragrunt units, and root modules in each of their environments."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import partial

from analyzer.catalog import Catalog
from analyzer.files.workspace import folder_of, join, within
from analyzer.formats.terraform import configuration
from analyzer.formats.terraform.discovery import Environment, VariableFiles, find_roots
from analyzer.formats.terraform.entries import TerraformChoice
from analyzer.formats.terraform.evaluation import Checkout, Target, open_unit
from analyzer.formats.terraform.sources import Source, Sources
from analyzer.formats.terraform.terragrunt import units
from analyzer.formats.terraform.terragrunt.functions import UNIT_FILE
from analyzer.model.diagnostics import Code, UsageError
from analyzer.model.options import Options
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Symbol, SymbolicString
from analyzer.syntax.hcl.nodes import Body

_SOME_ACCOUNT = Symbol("account", "account")
_NOT_READ = {"terragrunt.stack.hcl": "run `terragrunt stack generate`", "terragrunt.hcl.json": "write it as HCL"}


def find(sources: Sources, options: Options, catalog: Catalog) -> list[Target]:
    bodies: dict[str, Body] = {}
    modules = _units(sources, bodies)
    deployed = sorted({*modules, *filter(None, modules.values())})
    chosen = [
        each.path for each in options.chosen(TerraformChoice) if configuration.module_files(sources.files_in(each.path))
    ]
    roots = find_roots(sources, deployed, chosen)
    _check(options.chosen(TerraformChoice), [*modules, *(root.folder for root in roots)], sources)
    if not roots and not modules:
        return []
    everything = [*roots, *map(sources.folder, deployed)]
    checkout = Checkout(sources, VariableFiles(sources, everything, options.var_files, catalog), bodies)
    checkout.variable_files.report_unused()
    found = [target for root in roots for target in _of_root(checkout, root, options)]
    for folder in modules:
        for choice in _choices(folder, options):
            environment = Environment("", (*(choice.var_files if choice else ()), *options.var_files))
            found.append(Target(checkout, folder, environment, True, choice))
    return found


def _units(sources: Sources, bodies: dict[str, Body]) -> dict[str, str | None]:
    """The folder of each unit, with that of its module. A unit that a scanned one depends on is read too."""
    workspace = sources.workspace
    paths = workspace.candidates(UNIT_FILE, *_NOT_READ)
    for path in paths:
        if advice := _NOT_READ.get(posixpath.basename(path)):
            workspace.diagnostics.blind_spot(
                Code.UNREAD_DEPLOYMENT, f"the units in this file are not scanned; {advice}", Span(path)
            )
    pending = [folder_of(path) for path in paths if posixpath.basename(path) == UNIT_FILE]
    pending.sort(key=lambda each: (each.count("/"), each != "."))  # the deepest is taken first
    found: dict[str, str | None] = {}
    included: set[str] = set()
    while pending:
        folder = pending.pop()
        if folder in found or not workspace.tree.is_file(join(folder, UNIT_FILE) or ""):
            continue
        if folder in included:
            continue  # the parent of older layouts, whose functions work only for the units that include it
        unit = open_unit(sources, folder, bodies, lambda _folder, _span: None, lambda: SymbolicString.of(_SOME_ACCOUNT))
        found[folder] = unit.reading.cells.entered(partial(units.module_folder, unit))
        pending += filter(None, unit.reading.cells.entered(unit.dependencies).values())
        files = unit.reading.cells.entered(unit.includes)
        included.update(folder_of(file.path) for _, file, _ in files if posixpath.basename(file.path) == UNIT_FILE)
    return {
        folder: module
        for folder, module in sorted(found.items())
        if folder not in included and (module != folder or _has_files(folder, sources, bodies))
    }


def _has_files(folder: str, sources: Sources, bodies: dict[str, Body]) -> bool:
    generates = bodies[join(folder, UNIT_FILE) or ""].of_type("generate")
    return bool(generates or configuration.module_files(sources.files_in(folder)))


def _check(chosen: list[TerraformChoice], folders: list[str], sources: Sources) -> None:
    tree = sources.workspace.tree
    for choice in chosen:
        for path in choice.var_files:
            if not tree.is_file(path):
                raise UsageError(f"{choice.span}: `{path}` is not there")
        is_scanned_whole = any(within(choice.path, path) for path in sources.workspace.paths)
        if is_scanned_whole and not any(within(each, choice.path) for each in folders):
            raise UsageError(f"{choice.span}: `{choice.path}` is not a folder with a Terraform root or Terragrunt unit")
        if is_scanned_whole and choice.var_files and choice.path not in folders:
            raise UsageError(f"{choice.span}: `var_files` are for one root, and `{choice.path}` is not one")


def _choices(folder: str, options: Options) -> list[TerraformChoice | None]:
    """Those for the nearest folder at or around this one."""
    around = [
        each
        for each in options.chosen(TerraformChoice)
        if each.path == folder or (within(folder, each.path) and not each.var_files)
    ]
    nearest = max((each.path for each in around), key=lambda path: (path != ".", len(path)), default=None)
    return [each for each in around if each.path == nearest] or [None]


def _of_root(checkout: Checkout, root: Source, options: Options) -> Iterator[Target]:
    files = checkout.variable_files
    for choice in _choices(root.folder, options):
        if choice and choice.var_files:
            name = posixpath.relpath(f"/{choice.var_files[-1]}", f"/{root.folder}")
            environments = [Environment(name, (*files.automatic(root.folder), *choice.var_files, *files.given))]
        else:
            environments = files.environments(root)
            files.report_ignored(root)
        kept = replace(choice, name=None) if choice and environments[1:] else choice
        yield from (Target(checkout, root.folder, each, choice=kept) for each in environments)
