"""Reads the `deployments` of sandpath.yaml."""

from __future__ import annotations

from analyzer.config import fields
from analyzer.files.workspace import folder_of, join
from analyzer.model.options import ComposeChoice, KubernetesChoice, KubernetesSource, Options, TerraformChoice
from analyzer.model.tree import Mapping, Tree, describe

_COMPOSE_KEYS = ("name", "compose", "env_files", "host")
_KUBERNETES_KEYS = ("name", "namespace", "cluster")
_CHART_KEYS = ("release", "values_files", "values")
_TERRAFORM_NAMES = ("name", "account", "cluster", "host")
_OTHER_SORTS = ("compose", "terraform")


def parse(tree: Tree | None, folder: str) -> Options:
    """Paths are written relative to `folder`, that of the configuration file."""
    listed = [(_sort_of(item), item) for item in fields.items(tree)]
    return Options(
        compose=tuple(_compose(item, folder) for sort, item in listed if sort == "compose"),
        kubernetes=tuple(
            _kubernetes(KubernetesSource(sort), item, folder) for sort, item in listed if sort not in _OTHER_SORTS
        ),
        terraform=tuple(_terraform(item, folder) for sort, item in listed if sort == "terraform"),
    )


def _sort_of(tree: Tree) -> str:
    sorts = ("compose", *KubernetesSource, "terraform")
    keys = (*sorts, *_COMPOSE_KEYS, *_KUBERNETES_KEYS, *_CHART_KEYS, *_TERRAFORM_NAMES, "var_files")
    found = fields.entries(tree, "a deployment", keys)
    given = [key for key in found if key in sorts]
    if len(given) != 1:
        fields.fail(tree.span, f"a deployment needs exactly one of {', '.join(f'`{sort}`' for sort in sorts)}")
    return given[0]


def _kubernetes(source: KubernetesSource, tree: Tree, folder: str) -> KubernetesChoice:
    keys = (source, *_KUBERNETES_KEYS, *(_CHART_KEYS if source is KubernetesSource.CHART else ()))
    found = fields.entries(tree, f"a deployment with `{source}`", keys)
    fields.string(found[source], f"`{source}`")
    (path,) = _paths(found[source], folder)
    if source is not KubernetesSource.MANIFESTS and path.endswith((".yaml", ".yml")):
        path = folder_of(path)
    values = found.get("values")
    if values is not None and not isinstance(values, Mapping):
        fields.fail(
            values.span, f"`values` must be a mapping, but is {describe(values)}; list files under `values_files`"
        )
    names = {key: fields.string(found[key], f"`{key}`") for key in (*_KUBERNETES_KEYS, "release") if key in found}
    return KubernetesChoice(
        source, path, tree.span, values_files=_paths(found.get("values_files"), folder), values=values, **names
    )


def _compose(tree: Tree, folder: str) -> ComposeChoice:
    found = fields.entries(tree, "a deployment with `compose`", _COMPOSE_KEYS)
    files = _paths(found.get("compose"), folder)
    if not files:
        fields.fail(tree.span, "a deployment needs `compose`: its files, in the order in which they are merged")
    return ComposeChoice(
        files=files,
        name=fields.string(found["name"], "`name`") if "name" in found else None,
        env_files=_paths(found.get("env_files"), folder),
        host=fields.string(found["host"], "`host`") if "host" in found else None,
        span=tree.span,
    )


def _terraform(tree: Tree, folder: str) -> TerraformChoice:
    found = fields.entries(tree, "a deployment with `terraform`", ("terraform", "var_files", *_TERRAFORM_NAMES))
    fields.string(found["terraform"], "`terraform`")
    (path,) = _paths(found["terraform"], folder)
    names = {key: fields.string(found[key], f"`{key}`") for key in _TERRAFORM_NAMES if key in found}
    return TerraformChoice(path, tree.span, var_files=_paths(found.get("var_files"), folder), **names)


def _paths(tree: Tree | None, folder: str) -> tuple[str, ...]:
    paths = []
    for item in fields.items(tree):
        path = join(folder, fields.string(item, "a path"))
        if path is None:
            fields.fail(item.span, "a path must be relative to this file and stay inside the repository")
        paths.append(path)
    return tuple(paths)
