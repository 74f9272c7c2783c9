"""Downloads a Terraform module by the module registry protocol."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from analyzer.fetch import archives, hosts, repositories, web
from analyzer.fetch.job import Job
from analyzer.fetch.limits import FetchError
from analyzer.files.workspace import join
from analyzer.formats.terraform import addresses, versions
from analyzer.model.diagnostics import InputError
from analyzer.model.remotes import RegistryModule
from analyzer.syntax.hcl import native
from analyzer.syntax.hcl.nodes import Literal

T = TypeVar("T")


class _Services(Struct):
    modules: str = field(name="modules.v1")


class _Version(Struct):
    version: str


class _Module(Struct):
    versions: list[_Version]


class _Listing(Struct):
    modules: list[_Module]


class _Download(Struct):
    location: str


class _Credential(Struct):
    token: str = ""


class _CredentialsFile(Struct):
    credentials: dict[str, _Credential] = {}


def download(module: RegistryModule, folder: Path, job: Job) -> str:
    """Downloads the package that holds a module, and returns the module's folder in it."""
    registry = hosts.address_of(module)
    token = _token(registry.host)
    authorizations = {("https", registry.host): f"Bearer {token}"} if token else {}
    services = web.get(f"https://{registry.host}/.well-known/terraform.json", job, authorizations)
    base = web.resolved(services.url, _decoded(services, _Services).modules).rstrip("/") + registry.path
    listing = _decoded(web.get(f"{base}/versions", job, authorizations), _Listing)
    offered = [listed.version for entry in listing.modules[:1] for listed in entry.versions]
    version = versions.newest(module.version, offered)
    if version is None:
        raise FetchError("its registry has no such version")
    answer = web.get(f"{base}/{quote(version)}/download", job, authorizations)
    location = answer.headers.get("X-Terraform-Get") or _decoded(answer, _Download).location
    if repository := addresses.git_folder(location):
        repositories.download(repository, folder, job)
        return _start(folder, repository.folder)
    url, below, query = addresses.split(location.removeprefix("https::").removeprefix("http::"))
    # `archive` tells Terraform how to unpack, and is not for the server.
    query = "&".join(pair for pair in query.split("&") if not pair.startswith("archive="))
    archive = job.scratch / "package"
    archive.write_bytes(web.get(web.resolved(answer.url, f"{url}?{query}".rstrip("?")), job, authorizations).body)
    archives.unpack(archive, folder, job)
    return _start(folder, below)


def _start(folder: Path, below: str) -> str:
    """The folder that follows `//` in a location, where a pattern stands for the one folder that fits it."""
    pattern = join(".", below)
    if pattern == ".":
        return "."
    found = [path for path in folder.glob(re.sub(r"\*+", "*", pattern)) if path.is_dir()] if pattern else []
    if len(found) != 1:
        raise FetchError("its package lacks the folder that the registry names")
    return found[0].relative_to(folder).as_posix()


def _decoded(response: web.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.body, type=shape)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        raise FetchError("its host does not answer as a module registry") from None


def _token(host: str) -> str:
    """The user's token for a host: from `TF_TOKEN_*`, from the file of `terraform login`, or from `.terraformrc`."""
    for name, value in os.environ.items():
        if name.startswith("TF_TOKEN_") and name[9:].replace("__", "-").replace("_", ".").lower() == host:
            return value
    login = Path.home() / ".terraform.d" / "credentials.tfrc.json"
    settings = Path(os.environ.get("TF_CLI_CONFIG_FILE") or Path.home() / ".terraformrc")
    return _token_of_login(login, host) or _token_of_settings(settings, host)


def _token_of_login(file: Path, host: str) -> str:
    try:
        stored = msgspec.json.decode(file.read_bytes() if file.is_file() else b"{}", type=_CredentialsFile)
    except msgspec.MsgspecError:
        raise FetchError(f"`{file}` is not valid; run `terraform login` again") from None
    return stored.credentials.get(host, _Credential()).token


def _token_of_settings(file: Path, host: str) -> str:
    try:
        body = native.parse(file.read_text(errors="replace") if file.is_file() else "", str(file))
    except InputError as error:
        raise FetchError(f"{error.span} is not valid HCL") from None
    for block in body.blocks:
        token = block.body.value("token")
        if (block.type, *block.labels) == ("credentials", host) and isinstance(token, Literal):
            return str(token.value)
    return ""
