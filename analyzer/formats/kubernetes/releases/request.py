"""What Argo CD, Flux, Kustomize, Helmfile or Terraform asks to have installed."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from analyzer.formats.kubernetes.releases.given_values import GivenValues
from analyzer.model.diagnostics import Code
from analyzer.model.remotes import GitFolder, RemoteChart, without_credentials
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.unread import Unread

_PLACEHOLDER = re.compile(r"\$\{|\{\{")
_CHART_SCHEMES = ("https://", "http://", "oci://")


class ChartReference(Struct, frozen=True, kw_only=True):
    """A chart, as it is named at `span`.

    `folder` is set if it is known to lie in the repository, and `remote` if it can be downloaded. One that
    `is_published` may be made from a chart of the repository. `version` may be a range, and is None if not known.
    """

    name: str
    span: Span
    version: str | None = ""
    folder: str | None = None
    remote: RemoteChart | GitFolder | None = None
    is_published: bool = False


class ReleaseRequest(Struct, frozen=True, kw_only=True):
    """A release, which is asked for at `span`.

    `add_values` adds its values, once it is known where the chart lies. If the chart is not read, the blind spot has
    this `code`, and `unread` describes it. `labels` are on what asks for it. `post_renderer` is the setting that has
    the rendering changed in a way that is not followed.
    """

    chart: ChartReference
    span: Span
    name: str
    namespace: str
    add_values: Callable[[GivenValues], None]
    unread: Unread
    code: Code = Code.UNREAD_CHART
    labels: Tree | None = None
    post_renderer: Span | None = None


class NamedRequest(NamedTuple):
    """A request of another format, which finds the result by the `name` of its deployment."""

    name: str
    request: ReleaseRequest


def published(repository: str, name: str, version: str | None, span: Span) -> ChartReference:
    """A chart of a Helm repository or an OCI registry. With no `repository`, the `name` may be its whole address."""
    if not repository or repository.startswith("oci://"):
        address = f"{repository.rstrip('/')}/{name}".strip("/")
        name = without_credentials(address).rpartition("/")[2]
        repository = address.partition("?")[0].rpartition("/")[0]
    if version is not None and _PLACEHOLDER.search(version):
        version = None
    is_known = name and repository.startswith(_CHART_SCHEMES) and not _PLACEHOLDER.search(repository + name)
    is_archive = name.endswith(".tgz")
    remote = RemoteChart(repository, name, version) if is_known and version is not None and not is_archive else None
    return ChartReference(name=name, span=span, version=version, remote=remote, is_published=True)


def git_folder(url: str, ref: str, folder: str) -> GitFolder | None:
    """A folder of a git repository, if all of its address is known."""
    return GitFolder(url, ref, folder or ".") if ":" in url and not _PLACEHOLDER.search(url + ref + folder) else None
