"""Finds the repository around the scanned paths, and its configuration."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.config import rules, settings
from analyzer.config.combining import combine
from analyzer.config.settings import Settings
from analyzer.files import git
from analyzer.files.encoding import decode
from analyzer.files.environments import FolderNames
from analyzer.files.multi_root import Mounts, mounted
from analyzer.files.stdin import STANDARD_INPUT, NoFiles, WithStandardInput
from analyzer.files.tree import FileTree, Refused, WorkTree, read_given
from analyzer.files.workspace import Workspace, folder_of, within
from analyzer.formats import Format, Part
from analyzer.loader import stray_settings
from analyzer.model.diagnostics import InputError, UsageError
from analyzer.model.options import Options
from analyzer.model.rules import Rule
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.syntax import limits

PathLike = str | os.PathLike[str]
View = Callable[[WorkTree], FileTree]
_Parse = Callable[[str, str, str, Sequence[Rule], Workspace], Settings]


class Request(Struct, frozen=True):
    """What to read. Paths are as the user gave them, relative to the working directory; `-` is standard input.

    A `view` stands another state of the repository, such as a commit, in for its work tree, and `settings` replace its
    own. A `lenient` request is one that the user cannot mend: its configuration and selectors stop nothing.
    """

    paths: Sequence[PathLike]
    config: PathLike | None = None
    compose_files: Sequence[PathLike] = ()
    var_files: Sequence[PathLike] = ()
    namespace: str = "default"
    tracked_only: bool = False
    view: View | None = None
    settings: Settings | None = None
    lenient: bool = False


class Repository(Struct, frozen=True):
    """All that is scanned. `partial` says that this is less than the configuration speaks of."""

    workspace: Workspace
    settings: Settings
    options: Options
    catalog: Catalog
    partial: bool
    parts: tuple[Part, ...]


def open_repository(request: Request, formats: Sequence[Format]) -> Repository:
    given = [_existing(path) for path in request.paths or ["."] if str(path) != "-"]
    roots = _roots(given or [Path.cwd().resolve()])
    paths = list(dict.fromkeys(filter(None, (_place(path, roots) for path in given))))
    parse = partial(settings.parse, entry_types=[type for format in formats for type in format.entries])
    found = _settings(request, roots, given or [Path.cwd().resolve()], parse)
    chosen = combine([each for _, each in found]) if found[1:] else found[0][1]
    trees = {name: _tree(root, given, request) for name, root in roots.items()}
    tree = trees[""] if "" in trees else Mounts(trees)
    if "-" in map(str, request.paths):
        if "" not in trees:
            raise UsageError("`-` cannot be scanned with several repositories; save the manifests in one of them")
        tree = WithStandardInput(tree)
        paths.append(STANDARD_INPUT)
    options = replace(
        _scanned(chosen.options, paths),
        compose_files=_inside(request.compose_files, roots),
        var_files=_inside(request.var_files, roots),
        namespace=request.namespace,
    )
    catalog = Catalog(chosen.catalog)
    workspace = Workspace(tree, paths, catalog.table("folders")["passed_over"], chosen.excluded, _folder_names(catalog))
    tops = [top for folder, _ in found for top in (roots if folder == "." and "" not in roots else [folder])]
    is_partial = bool(request.compose_files) or not all(any(within(top, path) for path in paths) for top in tops)
    parts = [Part(workspace, options, "", tree)] if "" in trees else _parts(workspace, trees, options)
    nearest = [_nearest_file(name, tree, _below(root, given)) for name, root in roots.items() if given]
    stray_settings.report(workspace, list(filter(None, nearest)), given=chosen.file, is_replaced=bool(request.config))
    return Repository(workspace, chosen, options, catalog, is_partial, tuple(parts))


def _tree(root: Path, given: Sequence[Path], request: Request) -> FileTree:
    return _viewed(request, WorkTree(root, request.tracked_only, tuple(_below(root, given)))) if given else NoFiles()


def _viewed(request: Request, local: WorkTree) -> FileTree:
    return request.view(local) if request.view else local


def _below(root: Path, paths: Iterable[Path]) -> list[str]:
    return [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]


def _parts(whole: Workspace, trees: dict[str, FileTree], options: Options) -> Iterator[Part]:
    for files, span in _chosen_files(options):
        if len({file.partition("/")[0] for file in files}) > 1:
            where = f"{span}: the files of a deployment" if span else "the files given with --compose-file"
            raise UsageError(f"{where} must lie in one repository")
    for name, tree in trees.items():
        paths = [path for path in whole.paths if within(path, name)]
        own = replace(
            _scanned(options, paths),
            compose_files=tuple(file for file in options.compose_files if within(file, name)),
            var_files=tuple(file for file in options.var_files if within(file, name)),
        )
        yield Part(whole.view(Mounts({name: tree}), paths), own, name, tree)


def _folder_names(catalog: Catalog) -> FolderNames:
    folders, manifests = catalog.table("folders"), catalog.table("manifests")
    return FolderNames(
        may_be_environments=folders["may_be_environments"],
        environments={name for spellings in manifests["environments"] for name in spellings},
        parents={*manifests["environment_folders"], *manifests["cluster_folders"]},
        deployment_endings=tuple(folders["deployment_endings"]),
    )


def _chosen_files(options: Options) -> Iterator[tuple[tuple[str, ...], Span | None]]:
    yield options.compose_files, None
    yield from ((choice.paths, choice.span) for choice in options.choices)


def _scanned(options: Options, paths: Sequence[str]) -> Options:
    """The options without the deployments that lie outside these paths."""
    return replace(options, choices=tuple(choice for choice in options.choices if choice.is_scanned(paths)))


def work_tree_of(request: Request) -> Path:
    """The one git work tree that a request is about."""
    if "-" in map(str, request.paths):
        raise UsageError("standard input has no history to compare with")
    paths = map(_existing, request.paths or ["."])
    first, *others = {git.find_root(path if path.is_dir() else path.parent) for path in paths}
    if first is None or others:
        raise UsageError("to scan a change, the paths must lie in one git repository")
    return first


def _settings(
    request: Request, roots: dict[str, Path], given: Sequence[Path], parse: _Parse
) -> list[tuple[str, Settings]]:
    """Each configuration that applies, with its folder."""
    if request.settings:
        return [(folder_of(request.settings.file or "."), request.settings)]
    trees = {name: _viewed(request, WorkTree(root)) for name, root in roots.items()}
    try:
        if request.config:
            reader = Workspace(trees[""] if "" in trees else Mounts(trees))
            return [_given_settings(request.config, roots, reader, request.view is not None, parse)]
        return [_nearest_settings(name, trees[name], _below(root, given), parse) for name, root in roots.items()]
    except UsageError:
        if not request.lenient:
            raise
        return [(".", Settings(rules.built_in()))]


def _existing(path: PathLike) -> Path:
    """The absolute path. A link to a file is not followed: it may lead out of the repository that it lies in."""
    given = Path(path)
    try:
        given.lstat()
        return given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    except (OSError, ValueError) as error:
        raise UsageError(f"`{path}` cannot be opened: {getattr(error, 'strerror', error)}") from None


def _roots(paths: Iterable[Path]) -> dict[str, Path]:
    """The repositories by the names under which their files are reported. A lone one has an empty name."""
    here = Path.cwd().resolve()
    work_trees, others = set(), set()
    for path in paths:
        folder = path if path.is_dir() else path.parent
        if work_tree := git.find_root(folder):
            work_trees.add(work_tree)
        else:
            others.add(here if folder.is_relative_to(here) else folder)
    roots = work_trees | others
    common = Path(os.path.commonpath(roots))
    if not work_trees or common in roots:
        return {"": common}
    named: dict[str, Path] = {}
    for root in sorted(each for each in roots if roots.isdisjoint(each.parents)):
        is_shared = any(other.name == root.name for other in roots - {root})
        named["-".join(root.relative_to(common).parts) if is_shared else root.name] = root
    return named


def _place(path: Path, roots: dict[str, Path]) -> str | None:
    return next((mounted(name, inner) for name, root in roots.items() for inner in _below(root, [path])), None)


def _inside(files: Iterable[PathLike], roots: dict[str, Path]) -> tuple[str, ...]:
    found = []
    for file in files:
        if (path := _place(_existing(file), roots)) is None:
            raise UsageError(f"`{file}` lies outside the scanned repository; give its folder as the path to scan")
        found.append(path)
    return tuple(found)


def _given_settings(
    config: PathLike, roots: dict[str, Path], reader: Workspace, viewed: bool, parse: _Parse
) -> tuple[str, Settings]:
    """The paths in a configuration file that lies outside the repository start at the repository's top."""
    path = _existing(config)
    inside = _place(path, roots)
    file = inside or path.name
    try:
        text = reader.text(file) if viewed and inside else decode(read_given(Path(config), limits.FILE_BYTES))
    except InputError as error:
        raise UsageError(error.message) from None
    except Refused as refusal:
        raise UsageError(f"`{config}` {refusal}") from None
    return folder_of(file), parse(text, file, folder_of(file), rules.built_in(), reader)


def _nearest_settings(mount: str, tree: FileTree, paths: Sequence[str], parse: _Parse) -> tuple[str, Settings]:
    reader = Workspace(Mounts({mount: tree}) if mount else tree)
    file = _nearest_file(mount, reader.tree, paths)
    if file is None:
        return mount or ".", Settings(rules.built_in())
    folder = folder_of(file)
    try:
        return folder, _confined(parse(reader.text(file), file, folder, rules.built_in(), reader), mount)
    except InputError as error:
        raise UsageError(str(error)) from None


def _nearest_file(mount: str, tree: FileTree, paths: Sequence[str]) -> str | None:
    start = PurePosixPath(os.path.commonpath(paths).replace(os.sep, "/"))
    folders = (mounted(mount, str(each)) for each in (start, *start.parents))
    files = (str(PurePosixPath(folder, name)) for folder in folders for name in settings.FILE_NAMES)
    return next(filter(tree.is_file, files), None)


def _confined(own: Settings, mount: str) -> Settings:
    for files, span in _chosen_files(own.options):
        if mount and not all(within(file, mount) for file in files):
            raise UsageError(f"{span}: a path must be relative to this file and stay inside the repository")
    return own
