"""What a cluster tells a chart: its version, its APIs, and the objects that `lookup` asks for."""

from __future__ import annotations

import re

from analyzer.catalog.manifests import ManifestsTable
from analyzer.formats.kubernetes.helm import actions, versions
from analyzer.formats.kubernetes.helm.actions import Files
from analyzer.formats.kubernetes.helm.chart import ChartFile

_NEWEST_MINOR = 99
_CUSTOM_API = re.compile(rb'"((?:[a-z0-9-]{1,63}\.){1,9}[a-z]{1,63})(/v[0-9][a-z0-9]{0,20}(?:/\w{1,63})?)"')
_PREVIEW_TEST = re.compile(rb'(\.APIVersions\.Has\s+")([a-z0-9.]+)(/v[0-9](?:alpha|beta)[0-9]+")')
_MOST_CUSTOM_APIS = 200
_FIELDS = b'"metadata" (dict "name" "found" "namespace" "found" "labels" dict "annotations" dict) '
_FIELDS += b'"data" dict "spec" dict "status" dict'
# The four arguments of `lookup` become two more entries of the object.
_FINDING = actions.replacing(b"lookup", b'dict %s "items" (list (dict %s))' % (_FIELDS, _FIELDS))


def version_for(constraint: str, table: ManifestsTable) -> str:
    """The usual version of Kubernetes, or the nearest that a chart's `kubeVersion` allows."""
    usual = table.kubernetes_version
    minor = int(usual.split(".")[1])
    minors = sorted(range(_NEWEST_MINOR), key=lambda other: abs(other - minor))
    named = re.findall(r"[0-9]+\.[0-9]+\.[0-9]+", constraint)[:_NEWEST_MINOR]
    candidates = (usual, *(f"1.{other}.{patch}" for other in minors for patch in (0, 99)), *named)
    return next((version for version in candidates if versions.allows(constraint, version)), usual)


def built_in_apis(table: ManifestsTable) -> tuple[str, ...]:
    """Each `group/version` and `group/version/Kind` that every cluster serves."""
    return (*table.served_apis, *(f"{api}/{kind}" for api, kinds in table.served_apis.items() for kind in kinds))


def without_previews(files: Files, table: ManifestsTable) -> Files:
    """Templates whose tests for alpha and beta versions of built-in APIs fail. `helm template` would pass them."""
    groups = _built_in_groups(table)

    def failing(test: re.Match[bytes]) -> bytes:
        return test[1] + b"removed" + test[3] if test[2].decode() in groups else test[0]

    return {
        path: _PREVIEW_TEST.sub(failing, data) if actions.is_template(path) else data for path, data in files.items()
    }


def custom_apis(files: Files, values: bytes, table: ManifestsTable) -> tuple[str, ...]:
    """The APIs of custom resources that a chart may test for."""
    templates = [data for path, data in files.items() if actions.is_template(path)]
    if not any(b".APIVersions" in template for template in templates):
        return ()
    texts = [values, *(action[0] for template in templates for action in actions.found_in(template))]
    groups = _built_in_groups(table)
    named = (api for text in texts for api in _CUSTOM_API.finditer(text) if api[1].decode() not in groups)
    return tuple(sorted({(api[1] + api[2]).decode() for api in named}))[:_MOST_CUSTOM_APIS]


def with_lookups_answered(files: Files) -> Files:
    """Templates in which each `lookup` finds an object, which has no data."""
    return actions.rewritten(files, _FINDING)


def looks_up(file: ChartFile) -> bool:
    return b"lookup" in file.data and any(_FINDING(action[0]) != action[0] for action in actions.found_in(file.data))


def line_of_question(file: ChartFile) -> int:
    """The line at which a template asks the cluster, or the first if it has a helper do so."""
    questions = (
        action
        for action in actions.found_in(file.data)
        if _CUSTOM_API.search(action[0]) or _FINDING(action[0]) != action[0]
    )
    return next((file.line_at(action.start()) for action in questions), 1)


def _built_in_groups(table: ManifestsTable) -> set[str]:
    return {api.rpartition("/")[0] for api in table.served_apis} | table.retired_groups
