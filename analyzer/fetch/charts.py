"""Downloads a chart with the user's `helm`, and with the credentials that helm has for its repository."""

from __future__ import annotations

import hashlib
import json
import os
import re
import ssl
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from analyzer.fetch import archives, gate, hosts, programs, web
from analyzer.fetch.hosts import Address
from analyzer.fetch.job import Job
from analyzer.fetch.limits import FetchError
from analyzer.model.remotes import RemoteChart
from analyzer.model.structs import replace, repr_without

_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)
_VERSION = re.compile(r"[\w .,:*^~<>=!|+-]*", re.ASCII)
_ALIAS = "source"


class _Repository(Struct, frozen=True):
    """An entry of helm's repositories.yaml."""

    url: str
    name: str = _ALIAS
    username: str = ""
    password: str = ""
    ca_file: str = field(default="", name="caFile")
    cert_file: str = field(default="", name="certFile")
    key_file: str = field(default="", name="keyFile")
    insecure_skip_tls_verify: bool = False
    pass_credentials_all: bool = False

    __repr__ = repr_without("username", "password")

    @property
    def login(self) -> str:
        return f"{self.username}:{self.password}" if self.username or self.password else ""


class _Repositories(Struct):
    repositories: list[_Repository] | None = None


class _Listed(Struct):
    """A version of a chart, in an index or in the answer of `helm search`."""

    name: str
    version: str | float
    urls: list[str] = []


class _Index(Struct):
    entries: dict[str, Any]


def download(chart: RemoteChart, folder: Path, job: Job) -> None:
    address = hosts.address_of(chart)
    if not _NAME.fullmatch(chart.name) or not _VERSION.fullmatch(chart.version):
        raise FetchError("its name or version is not valid")
    job.hosts.contact(address.host)
    if address.scheme == "oci":
        _pull_from_registry(chart, address, job)
    else:
        _HelmRepository(address, job).pull(chart)
    unpacked = job.scratch / "unpacked"
    for archive in list(job.scratch.glob("pulled/*"))[:1]:
        archives.unpack(archive, unpacked, job)
    description = min(unpacked.glob("*/Chart.yaml"), default=None)
    if description is None:
        raise FetchError("what was downloaded is no chart")
    for path in list(description.parent.iterdir()):
        path.rename(folder / path.name)


def _helm(arguments: list[str], job: Job, variables: dict[str, str], login: str = "") -> str:
    return programs.run(["helm", *arguments], job, os.environ | {"HELM_NO_PLUGINS": "1"} | variables, login)


def _destination(job: Job) -> Path:
    (job.scratch / "pulled").mkdir()
    return job.scratch / "pulled"


def _pull_from_registry(chart: RemoteChart, address: Address, job: Job) -> None:
    reference = f"{address.url.rstrip('/')}/{chart.name}"
    options = [f"--destination={_destination(job)}", *(["--plain-http"] if address.is_loopback else [])]
    if chart.version.startswith("sha256:"):
        reference += f"@{chart.version}"
    else:
        options.append(f"--version={chart.version}")
    command, variables = ["pull", *options, "--", reference], {"HELM_CONTENT_CACHE": str(job.scratch / "content")}
    if job.hosts.are_limited:
        with gate.opened(job) as proxies:
            _helm(command, job, variables | proxies)
    else:
        _helm(command, job, variables)


class _HelmRepository:
    """One repository, which helm is told of in a file of its own, so that the user's list stays as it is.

    helm follows links to any host. Where hosts are limited, it therefore only picks the version.
    """

    def __init__(self, address: Address, job: Job) -> None:
        self._address, self._job = address, job
        self._url = address.url.rstrip("/")
        self._entry = self._users_entry()
        home = job.shared / hashlib.sha256(self._url.encode()).hexdigest()
        home.mkdir(exist_ok=True)
        self._list, self._index = job.scratch / "repositories.yaml", home / f"{_ALIAS}-index.yaml"
        self._list.write_bytes(msgspec.json.encode(_Repositories([self._entry])))

    def pull(self, chart: RemoteChart) -> None:
        destination, version = _destination(self._job), f"--version={chart.version}"
        if self._job.hosts.are_limited:
            if not self._index.exists():
                self._index.write_bytes(self._get(f"{self._url}/index.yaml"))
            found = self._helm("search", "repo", "--output=json", version, "--", f"{_ALIAS}/{chart.name}")
            (destination / "chart.tgz").write_bytes(self._get(self._link(chart.name, found)))
        else:
            if not self._index.exists():
                self._helm("repo", "update")
            self._helm("pull", f"--destination={destination}", version, "--", f"{_ALIAS}/{chart.name}")

    def _users_entry(self) -> _Repository:
        path = Path(_helm(["env", "HELM_REPOSITORY_CONFIG"], self._job, {}).strip())
        try:
            listed = msgspec.yaml.decode(path.read_bytes() if path.is_file() else b"{}", type=_Repositories | None)
        except msgspec.MsgspecError:
            raise FetchError(f"`{path}` is not valid; `helm repo list` says why") from None
        entries = listed.repositories if listed else None
        entry = next((entry for entry in entries or () if entry.url.rstrip("/") == self._url), _Repository(self._url))
        if self._address.login:
            username, _, password = self._address.login.partition(":")
            entry = replace(entry, username=username, password=password)
        return replace(entry, name=_ALIAS)

    def _helm(self, *arguments: str) -> str:
        variables = {
            "HELM_REPOSITORY_CONFIG": str(self._list),
            "HELM_REPOSITORY_CACHE": str(self._index.parent),
            "HELM_CONTENT_CACHE": str(self._job.scratch / "content"),
        }
        return _helm(list(arguments), self._job, variables, self._entry.login)

    def _get(self, url: str) -> bytes:
        entry, origin = self._entry, (self._address.scheme, self._address.host)
        tls = ssl.create_default_context()
        if entry.ca_file:
            tls.load_verify_locations(entry.ca_file)
        if entry.cert_file:
            tls.load_cert_chain(entry.cert_file, entry.key_file or None)
        return web.get(url, self._job, {origin: web.basic(entry.login)} if entry.login else {}, tls).body

    def _link(self, name: str, search_result: str) -> str:
        """The URL of the version that `helm search` has found."""
        try:
            found = msgspec.convert(json.loads(search_result), list[_Listed])
            picked = {listed.version for listed in found if listed.name == f"{_ALIAS}/{name}"}
            entries = msgspec.yaml.decode(self._index.read_bytes(), type=_Index).entries
            versions = msgspec.convert(entries.get(name, []), list[_Listed])
        except (ValueError, RecursionError, msgspec.MsgspecError):
            raise FetchError("the index of its repository is not valid") from None
        for listed in versions:
            if str(listed.version) in picked and listed.urls:
                return web.resolved(f"{self._url}/", listed.urls[0])
        raise FetchError("its repository has no such chart or version")
