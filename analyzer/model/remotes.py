"""Sources that lie outside the repository, which `sandpath fetch` downloads, and the paths that they are read at."""

from __future__ import annotations

import re
from enum import StrEnum

from msgspec import Struct

from analyzer.model.spans import Span
from analyzer.model.structs import repr_without

# How a blind spot ends if a download would clear it, as in f"the chart is not here; {FETCH_ADVICE}".
FETCH_ADVICE = "run `sandpath fetch` to have it read"
# Each download is a folder in this one.
DOWNLOADS = "<downloads>"


class RemoteChart(Struct, frozen=True):
    """A chart in a Helm repository (`https://...`) or an OCI registry (`oci://...`).

    The `repository` does not end in the chart's name. `version` may be a range or an OCI digest, and with none the
    latest is meant.
    """

    repository: str
    name: str
    version: str = ""

    __repr__ = repr_without("repository")

    def __str__(self) -> str:
        return f"{without_credentials(self.repository).rstrip('/')}/{self.name} {self.version}".rstrip()


class GitFolder(Struct, frozen=True):
    """A folder of a git repository. `url` is as git takes it. With no `ref`, the default branch is meant."""

    url: str
    ref: str = ""
    folder: str = "."

    __repr__ = repr_without("url")

    def __str__(self) -> str:
        return f"{without_credentials(self.url).rstrip('/').removesuffix('.git')} {self.ref}".rstrip()


class RegistryModule(Struct, frozen=True):
    """A folder of a Terraform module, whose `address` is `HOST/NAMESPACE/NAME/PROVIDER`. `version` is a constraint."""

    address: str
    version: str = ""
    folder: str = "."

    def __str__(self) -> str:
        return f"{self.address} {self.version}".rstrip()


# As text, each gives its source and version, with no credentials. Those with the same text share one download.
Remote = RemoteChart | GitFolder | RegistryModule


def without_credentials(url: str) -> str:
    """A URL, or git's `user@host:path`, less its user, password and query."""
    scheme, separator, rest = url.partition("://") if "://" in url else ("", "", url)
    # A password that was not escaped may hold a `/`, which then follows a colon and something other than a port.
    user = r"^(?:[^/]*@|[^/:]*:(?![0-9]+/)[^@]*@)" if scheme else r"^[^/]*@"
    return scheme + separator + re.split(r"[?#]", re.sub(user, "", rest), maxsplit=1)[0]


def download_of(path: str) -> str | None:
    """The top folder of the download that a path lies in, if it lies in one."""
    return "/".join(path.split("/", 2)[:2]) if path.startswith(DOWNLOADS + "/") else None


def is_downloaded(span: Span) -> bool:
    return span.file.startswith(DOWNLOADS + "/")


class FetchOptions(Struct, frozen=True):
    """`seconds` is the time for one download. With `hosts_of` or `allowed_hosts`, no other host is contacted."""

    seconds: float
    hosts_of: str | None = None
    allowed_hosts: tuple[str, ...] = ()


class Outcome(StrEnum):
    DOWNLOADED = "downloaded"
    CACHED = "cached"
    FAILED = "failed"


class Fetched(Struct, frozen=True):
    """What became of a remote that is named at `span`. `reason` says why it failed."""

    remote: Remote
    span: Span
    outcome: Outcome
    reason: str = ""
