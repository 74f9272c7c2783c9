"""Argo CD ApplicationSets, with the generators that need nothing but the repository."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.gitops import argo
from analyzer.formats.kubernetes.gitops.context import OWN_CLUSTER, GitOpsContext
from analyzer.formats.kubernetes.trees import (
    entries,
    get,
    is_true,
    items,
    put,
    rewritten,
    rewritten_mapping,
    scalar,
    scalars,
    string,
    strings,
)
from analyzer.model.diagnostics import Code
from analyzer.model.tree import Mapping, Scalar, Tree

Parameters = dict[str, str]

_PARAMETER = re.compile(r"\{\{-? *(?:index +\.path\.segments +([0-9]+)|\.?([\w.\[\]/-]*[\w\]])) *-?\}\}")
_MOST_APPLICATIONS = 1000
_DECIDING = ("source", "sources", "destination")


def application_set(tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> Iterator[DeploymentBuilder]:
    template = get(tree, "spec", "template")
    if not isinstance(template, Mapping):
        return
    if patch := get(tree, "spec", "templatePatch"):
        context.diagnostics.blind_spot(
            Code.UNSUPPORTED, "`templatePatch` is not covered, so it is not applied", patch.span
        )
    generated = (
        parameters for generator in items(tree, "spec", "generators") for parameters in _generate(generator, context)
    )
    for count, parameters in enumerate(generated):
        if count == _MOST_APPLICATIONS:
            context.diagnostics.blind_spot(
                Code.UNREAD_DEPLOYMENT, f"only the first {count:,} Applications of this set are scanned", tree.span
            )
            return
        made = rewritten_mapping(template, partial(_filled, parameters=parameters))
        put(made, "kind", scalar("Application", template.span))
        if left := _unfilled(made):
            message = "this template expression is not covered, so what the ApplicationSet deploys is not scanned"
            context.diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, message, left.span)
        else:
            yield from argo.application(made, holder, context)


def _unfilled(application: Mapping) -> Scalar | None:
    """A value that decides what an Application deploys, and that still holds a template expression."""
    parts = (part for key in _DECIDING if (part := get(application, "spec", key)))
    return next((value for part in parts for value in scalars(part) if "{{" in value.raw), None)


def _filled(value: Scalar, parameters: Parameters) -> Scalar:
    if "{{" not in value.raw:
        return value
    filled = _PARAMETER.sub(lambda match: parameters.get(match[2] or f"path[{match[1]}]", match[0]), value.raw)
    return scalar(filled, value.span)


def _generate(generator: Tree, context: GitOpsContext) -> Iterator[Parameters]:
    found: Iterator[Parameters]
    if get(generator, "list", "elements"):
        found = map(_flattened, items(generator, "list", "elements"))
    elif git := get(generator, "git"):
        found = (_with_values(parameters, git) for parameters in _git(git, context))
    elif clusters := get(generator, "clusters"):
        found = (_with_values(parameters, clusters) for parameters in _clusters(clusters, context))
    elif len(pair := items(generator, "matrix", "generators")) == 2:
        found = _matrix(pair[0], pair[1], context)
    else:
        message = "this generator is not covered, so the Applications that it makes are not scanned"
        context.diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, message, generator.span)
        return
    wanted = strings(generator, "selector", "matchLabels").items()
    yield from (parameters for parameters in islice(found, _MOST_APPLICATIONS + 1) if wanted <= parameters.items())


def _matrix(first: Tree, second: Tree, context: GitOpsContext) -> Iterator[Parameters]:
    for outer in _generate(first, context):
        for inner in _generate(_filled_in(second, outer), context):
            yield inner | outer


def _filled_in(tree: Tree, parameters: Parameters) -> Tree:
    return rewritten(tree, lambda value: _filled(value, parameters))


def _with_values(parameters: Parameters, generator: Tree) -> Parameters:
    given = get(generator, "values")
    return parameters | (_flattened(_filled_in(given, parameters), "values.") if given else {})


def _flattened(tree: Tree, prefix: str = "") -> Parameters:
    found: Parameters = {}
    for key, value in entries(tree).items():
        found |= _flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: string(value)}
    return found


def _clusters(generator: Tree, context: GitOpsContext) -> list[Parameters]:
    """The parameters of each selected cluster. Most are registered outside git; Argo CD's own stands for those."""
    wanted = strings(generator, "selector", "matchLabels")
    found = [
        {"name": name, "nameNormalized": _normalized(name), "server": server}
        | _flattened(secret.entries["metadata"], "metadata.")
        for name, server, secret in argo.registered_clusters(context)
        if wanted.items() <= strings(secret, "metadata", "labels").items()
    ]
    own = {"name": OWN_CLUSTER, "nameNormalized": OWN_CLUSTER, "server": argo.OWN_SERVER}
    own |= {f"metadata.labels.{key}": value for key, value in wanted.items()}
    return found if found and get(generator, "selector") else [*found, own]


def _git(generator: Tree, context: GitOpsContext) -> Iterator[Parameters]:
    are_folders = bool(items(generator, "directories"))
    paths = _matching_paths(generator, context.reader.files_in("."), are_folders)
    if not paths:
        message = "no path in this repository matches this generator, so what it deploys is not scanned"
        context.diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, message, generator.span)
    for path in paths:
        if are_folders:
            yield _path_parameters(path)
            continue
        own = _path_parameters(posixpath.dirname(path)) | {"path.filename": posixpath.basename(path)}
        for document in context.reader.documents(path, generator.span):
            yield from (_flattened(element) | own for element in items(document) or [document])


def _matching_paths(generator: Tree, files: list[str], are_folders: bool) -> list[str]:
    """The folders or the files that a git generator selects. In a pattern for folders, `*` stays within one name."""
    paths = set(files)
    if are_folders:
        paths = {str(folder) for file in files for folder in PurePosixPath(file).parents} - {"."}
    included: set[str] = set()
    excluded: set[str] = set()
    for rule in items(generator, "directories" if are_folders else "files"):
        glob = string(rule, "path").removeprefix("./")
        matches = (path for path in paths if _matches(path, glob, same_depth=are_folders))
        (excluded if is_true(rule, "exclude") else included).update(matches)
    return sorted(included - excluded)


def _matches(path: str, glob: str, same_depth: bool) -> bool:
    return fnmatchcase(path, glob) and (not same_depth or path.count("/") == glob.count("/"))


def _path_parameters(folder: str) -> Parameters:
    name = posixpath.basename(folder)
    segments = {f"path[{index}]": part for index, part in enumerate(folder.split("/"))}
    return segments | {
        "path": folder,
        "path.path": folder,
        "path.basename": name,
        "path.basenameNormalized": _normalized(name),
    }


def _normalized(name: str) -> str:
    return re.sub(r"[^a-z0-9.-]", "-", name.lower())
