"""Finds the root modules of a repository, and the variable files that make each one's deployments."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec import Struct

from analyzer.catalog import Catalog, words
from analyzer.files.workspace import folder_of, within
from analyzer.formats.terraform import configuration, json_blocks, unparsed
from analyzer.formats.terraform.configuration import constant
from analyzer.formats.terraform.schema import CoreTable
from analyzer.formats.terraform.sources import ModuleSource, Sources, is_local
from analyzer.formats.terraform.unparsed import VARIABLE_FILES
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.spans import Span
from analyzer.syntax.hcl import json_syntax, native
from analyzer.syntax.hcl.nodes import Attribute, Body

_DEFAULT_FILES = ("terraform.tfvars", "terraform.tfvars.json")
_IGNORED = (
    "git ignores `{path}`, so what Terraform would deploy with it is not scanned; pass it with `--var-file`, "
    "or list it under `deployments` in sandpath.yaml"
)


class RootEnvironment(Struct, frozen=True):
    """The variable files with which a root is applied.

    `files` are in order of precedence, the strongest last. `name` is empty for a root's only, unnamed one.
    """

    name: str
    files: tuple[str, ...]


def find_roots(sources: Sources, deployed: Collection[str] = (), chosen: Collection[str] = ()) -> list[ModuleSource]:
    """The folders that no other calls as a module, those with a backend, and the `chosen` ones.

    Those that Terragrunt has `deployed` are left to it, and a folder of variable files is no root.
    """
    files = configuration.module_files(sources.workspace.candidates(*configuration.ENDINGS))
    found = {folder_of(path) for path in files if ".terraform" not in path.split("/")}
    folders = sorted({*chosen, *(folder for folder in found if not _holds_only_values(sources, folder))})
    called = set().union(*calls_from(sources, [*folders, *deployed]).values())
    uncalled = [folder for folder in folders if folder not in called or sources.folder(folder).configuration.backend]
    roots = list({*uncalled, *chosen} - set(deployed))
    roots += _roots_of_cycles(sources, folders, reached=calls_from(sources, [*roots, *deployed]))
    return [sources.folder(folder) for folder in sorted(roots)]


def _holds_only_values(sources: Sources, folder: str) -> bool:
    """Whether a folder has variable files, and beside them only declarations for roots to share."""
    declared = sources.folder(folder).configuration
    if declared.is_partial or any(declared.blocks[kind] for kind in ("resource", "data", "module", "output")):
        return False
    return any(within(path, folder) for path in sources.workspace.candidates(*VARIABLE_FILES))


def _roots_of_cycles(sources: Sources, folders: list[str], reached: dict[str, list[str]]) -> Iterator[str]:
    """A root for the folders that are called only from within a cycle: one that the user named, else the topmost."""
    workspace = sources.workspace
    named = {path if workspace.tree.is_folder(path) else folder_of(path) for path in workspace.paths}
    for folder in sorted(folders, key=lambda path: (path not in named, path.count("/"), path != ".")):
        if folder not in reached:
            yield folder
            _reach(sources, folder, reached)


def calls_from(sources: Sources, starts: list[str], among: Collection[str] | None = None) -> dict[str, list[str]]:
    """The local modules that each folder calls, for those that can be reached from `starts` by way of `among`."""
    calls: dict[str, list[str]] = {}
    for folder in starts:
        _reach(sources, folder, calls, among)
    return calls


def _reach(sources: Sources, start: str, calls: dict[str, list[str]], among: Collection[str] | None = None) -> None:
    pending = [start]
    while pending:
        if (folder := pending.pop()) not in calls:
            calls[folder] = list(_callees(sources, folder))
            pending += (callee for callee in calls[folder] if among is None or callee in among)


def _callees(sources: Sources, folder: str) -> Iterator[str]:
    for block in sources.folder(folder).configuration.blocks["module"].values():
        address = constant(block.body.value("source"))
        if isinstance(address, str) and is_local(address) and (real := sources.local_folder(folder, address)):
            yield real


class VariableFiles:
    """The variable files of a repository, and the root that each is for. `given` are those that the user chose."""

    def __init__(self, sources: Sources, roots: list[ModuleSource], given: tuple[str, ...], catalog: Catalog) -> None:
        self.sources = sources
        self.workspace = sources.workspace
        self.roots = roots
        self.given = given
        self._table = catalog.read(CoreTable)
        self._entries: dict[str, dict[str, Attribute]] = {}
        paths = self.workspace.candidates(*configuration.ENDINGS)
        folders = set(map(folder_of, paths))
        self._module_folders = {folder for folder in folders if not _holds_only_values(sources, folder)}
        self._loose = [path for path in self.workspace.candidates(*VARIABLE_FILES) if not self._is_unused(path)]

    def add_examples(self, examples: list[ModuleSource]) -> None:
        """Take in roots that lie in skipped folders, with their variable files."""
        folders = [example.folder for example in examples]
        self.roots = [*self.roots, *examples]
        self._module_folders.update(folders)
        paths = self.workspace.view(self.workspace.tree, folders).in_view()
        self._loose += [path for path in paths if path.endswith(VARIABLE_FILES) and not self._is_unused(path)]

    def report_unused(self) -> None:
        for path in self.given:
            if self._read(path) and not any(self._sets(path, root) for root in self.roots):
                self.workspace.diagnostics.blind_spot(
                    Code.UNUSED_VALUES, "this file sets no variable of any Terraform root", Span(path)
                )

    def report_ignored(self, root: ModuleSource) -> None:
        """Report the files that would give a root other deployments if git did not ignore them."""
        if self._given_to(root):
            return
        automatic = self.automatic(root.folder)
        for path, names in self._ignored.items():
            if path not in automatic and self._would_change(path, names, root):
                self.workspace.diagnostics.blind_spot(Code.IGNORED_FILE, _IGNORED.format(path=path), Span(path))

    @cached_property
    def _ignored(self) -> dict[str, Collection[str] | None]:
        """The variables that each ignored file sets, or None if it does not parse. Their values are not used."""
        found: dict[str, Collection[str] | None] = {}
        for path in self.workspace.ignored(*VARIABLE_FILES):
            if path not in self.given and not self._is_unused(path):
                try:
                    found[path] = _parse(self.workspace.peek(path), path).attributes.keys()
                except InputError:
                    found[path] = None
        return found

    def _would_change(self, path: str, names: Collection[str] | None, root: ModuleSource) -> bool:
        if names is None:
            return self._module_around(path) == root.folder
        # A layer with nothing but secrets makes no other deployment: a secret is followed without its value.
        variables = root.configuration.blocks["variable"]
        secrets = {name for name, block in variables.items() if constant(block.body.value("sensitive")) is True}
        if self._is_layer(path) and secrets.issuperset(names):
            return False
        return self._belongs(path, names, root)

    def entries(self, files: tuple[str, ...]) -> dict[str, Attribute]:
        return {name: entry for path in files for name, entry in self._read(path).items()}

    def environments(self, root: ModuleSource) -> list[RootEnvironment]:
        automatic = self.automatic(root.folder)
        if given := self._given_to(root):
            return [RootEnvironment("", automatic + given)]
        files = [path for path in self._loose if path not in automatic and self._is_for(path, root)]
        files += self._layers_under(files, root)
        environments = [
            RootEnvironment(posixpath.relpath(f"/{path}", f"/{root.folder}"), (*automatic, *layers, path))
            for path, layers in self._layered(files)
        ]
        if not environments or self._stands_alone(root, automatic):
            environments.insert(0, RootEnvironment("", automatic))
        return environments

    def _layers_under(self, files: list[str], root: ModuleSource) -> list[str]:
        """The further layers around a root's files. Several roots share them, so it need not declare all they set."""
        central = (path for path in self._loose if path not in files and self._module_around(path) is None)
        around = (path for path in central if any(within(own, folder_of(path)) for own in files))
        return [path for path in around if self._is_layer(path) and self._sets(path, root)]

    def _layered(self, files: list[str]) -> Iterator[tuple[str, list[str]]]:
        """Each file that makes an environment, with the shared layers that lie under it."""
        layers = sorted(filter(self._is_layer, files), key=lambda path: path.count("/"))
        own = [path for path in files if path not in layers]
        for path in sorted(own + _leaf_layers(layers, files)):
            yield path, [layer for layer in layers if within(path, folder_of(layer)) and layer != path]

    def automatic(self, folder: str) -> tuple[str, ...]:
        """The files that Terraform reads in a folder without being told to, the strongest last."""
        files = self.sources.files_in(folder)
        first = [path for path in files if posixpath.basename(path) in _DEFAULT_FILES]
        return (*first, *(path for path in files if path.endswith((".auto.tfvars", ".auto.tfvars.json"))))

    def _given_to(self, root: ModuleSource) -> tuple[str, ...]:
        return tuple(path for path in self.given if len(self.roots) == 1 or self._sets(path, root))

    def _stands_alone(self, root: ModuleSource, automatic: tuple[str, ...]) -> bool:
        """Whether a plain `terraform apply` has values of its own, and all that it needs."""
        entries = self.entries(automatic)
        variables = root.configuration.blocks["variable"]
        return bool(entries) and all(
            name in entries or block.body.value("default") for name, block in variables.items()
        )

    def _is_unused(self, path: str) -> bool:
        """Whether a file's name marks it as a sample, which counts only if the user gives it."""
        return not self._table.unused_variable_files.isdisjoint(words(_stem(path)))

    def _is_layer(self, path: str) -> bool:
        """Whether a file's name marks it as shared by the environments beside and below it."""
        name = _stem(path)
        return self._table.shared_variable_files.issuperset(words(name)) or name.endswith(".auto")

    def _is_for(self, path: str, root: ModuleSource) -> bool:
        return self._module_around(path) in (None, root.folder) and self._belongs(path, self._read(path), root)

    def _belongs(self, path: str, names: Collection[str], root: ModuleSource) -> bool:
        """A file belongs to the module that it lies in.

        Failing that, it belongs to a root that it is named for, or that declares all the names it sets.
        """
        declared = root.configuration.blocks["variable"].keys()
        if declared.isdisjoint(names):
            return False
        if module := self._module_around(path):
            return module == root.folder
        return _stem(path) == posixpath.basename(root.folder) or declared >= set(names)

    def _module_around(self, path: str) -> str | None:
        folder = folder_of(path)
        while folder not in self._module_folders and folder != ".":
            folder = folder_of(folder)
        return folder if folder in self._module_folders else None

    def _sets(self, path: str, root: ModuleSource) -> bool:
        return not self._read(path).keys().isdisjoint(root.configuration.blocks["variable"])

    def _read(self, path: str) -> dict[str, Attribute]:
        if path not in self._entries:
            self._entries[path] = {}
            try:
                body = _parse(self.workspace.text(path), path)
                self._entries[path] = body.attributes
                if body.blocks:
                    raise InputError(
                        "invalid Terraform: a variable file has no blocks; add `=` after the name", body.blocks[0].span
                    )
            except InputError as error:
                unparsed.report(self.workspace, error)
        return self._entries[path]


def _parse(text: str, path: str) -> Body:
    return (
        json_blocks.to_variables(json_syntax.parse(text, path)) if path.endswith(".json") else native.parse(text, path)
    )


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".json").removesuffix(".tfvars")


def _leaf_layers(layers: list[str], files: list[str]) -> list[str]:
    """A folder with nothing but layers, as `envs/prod/terraform.tfvars` and its secrets, is an environment too."""
    last_in = {folder_of(path): path for path in layers}
    return [layer for folder, layer in last_in.items() if not any(_is_below(path, folder, layers) for path in files)]


def _is_below(path: str, folder: str, shared: list[str]) -> bool:
    """Whether a file makes use of the layers in a folder."""
    return within(path, folder) and (path not in shared or folder_of(path) != folder)
