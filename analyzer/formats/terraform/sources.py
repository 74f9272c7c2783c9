"""Finds the files of a module: in the repository, in `.terraform/modules`, in a download, or among our summaries."""

from __future__ import annotations

import json
import posixpath
import re
from functools import partial
from urllib.parse import parse_qsl

from msgspec import Struct, field

from analyzer.files.workspace import Workspace, join
from analyzer.formats.terraform import addresses, configuration, unparsed, versions
from analyzer.formats.terraform.budget import Overruns
from analyzer.formats.terraform.configuration import Configuration
from analyzer.formats.terraform.summaries.catalog import Summaries, Summary
from analyzer.model.diagnostics import InputError
from analyzer.model.remotes import FETCH_ADVICE
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.syntax.hcl.nodes import Body

_GET_ADVICE = "run `terraform get` to have them read"
_REGISTRIES = ("registry.terraform.io/", "registry.opentofu.org/")


class Remote(Struct, frozen=True):
    """`package` is a registry address, `terraform-aws-modules/iam/aws`, or a URL as `github.com/owner/repository`.

    `folder` is what follows `//`, or `.`. `version` is the constraint or git ref, if there is one.
    """

    package: str
    folder: str = "."
    version: str | None = None

    def __str__(self) -> str:
        return self.package if self.folder == "." else f"{self.package}//{self.folder}"


class ModuleSource(Struct, frozen=True):
    """A module's files. Those of a foreign one are not the repository's own, so no output may name them."""

    configuration: Configuration
    folder: str
    is_foreign: bool = False
    remote: Remote | None = None
    main: tuple[str, ...] = ()
    summary: Summary | None = None


class _Download(Struct, frozen=True):
    """What `terraform init` recorded of one call. Only a module from a registry has a `version`."""

    address: str
    version: str
    folder: str

    def fits(self, address: str, constraint: str | None) -> bool:
        """Whether this is the revision that a call of the same package asks for."""
        return _revision(self.address) == _revision(address) and (
            not constraint or versions.allows(constraint, self.version)
        )


def _revision(address: str) -> dict[str, str]:
    """The arguments of an address, such as `ref`, less those that only say how to download it."""
    return {key: value for key, value in parse_qsl(address.partition("?")[2]) if key not in ("depth", "sshkey")}


class NotHere(Exception):
    """The files of a module cannot be read. The message completes "its files ..."."""


def is_local(address: str) -> bool:
    return address.replace("\\", "/").startswith(("./", "../")) or address in (".", "..")


def parse_remote(address: str, version: str | None = None) -> Remote:
    """The package that an address names. Credentials and query strings are left out, so it may be shown."""
    address, _, query = re.sub(r"^\w+::", "", address).partition("?")
    address = re.sub(r"^[\w+]+://", "", address)
    package, _, folder = address.partition("//")
    package = re.sub(r"^([^/:]+):(?![0-9]+/)", r"\1/", package.rpartition("@")[2]).rstrip("/").removesuffix(".git")
    for registry in _REGISTRIES:
        package = package.removeprefix(registry)
    ref = re.search(r"(?:^|&)ref=([^&]+)", query)
    return Remote(package, posixpath.normpath(folder or "."), ref[1] if ref else version)


class Sources(Struct):
    """Loads the modules of one repository, each once."""

    workspace: Workspace
    summaries: Summaries | None = None
    overruns: Overruns = field(default_factory=Overruns)
    _loaded: dict[str, Configuration] = field(default_factory=dict)
    _real: dict[str, str | None] = field(default_factory=dict)
    _files: dict[str, list[str]] = field(default_factory=dict)
    _installed: dict[str, dict[str, _Download]] = field(default_factory=dict)

    def folder(self, folder: str) -> ModuleSource:
        if folder not in self._loaded:
            paths = [path for path in self.files_in(folder) if not self.workspace.excluded(path)]
            self._loaded[folder] = configuration.load(
                paths, self.workspace.text, partial(unparsed.report, self.workspace)
            )
        return ModuleSource(self._loaded[folder], folder)

    def called(
        self, caller: ModuleSource, address: str, version: str | None, root: str, key: str, at: Span, call: Body
    ) -> ModuleSource:
        """The module that a call names. `key` is the names of the calls from the root, joined with dots."""
        if not is_local(address):
            return self._remote(address, version, self._manifest(root).get(key), at, call)
        if caller.remote:
            return self._summarised(replace(caller.remote, folder=join(caller.remote.folder, address) or ".."), call)
        real = self.local_folder(caller.folder, address)
        if real is None:
            raise NotHere("lie outside the repository")
        if not configuration.module_files(self.files_in(real)):
            raise NotHere(f"are not in `{real}`")
        return self._downloaded(real, at) if caller.is_foreign else self.folder(real)

    def local_folder(self, caller: str, address: str) -> str | None:
        """Where a local source leads, with links followed; None if that is outside the repository."""
        path = join(caller, address.replace("\\", "/"))
        if path and path not in self._real:
            self._real[path] = self.workspace.tree.real_path(path)
        return path and self._real[path]

    def files_in(self, folder: str) -> list[str]:
        """The files of a folder, with those that git ignores, as it often does `terraform.tfvars` and overrides."""
        if folder not in self._files:
            self._files[folder] = self.workspace.tree.files_in(folder)
        return self._files[folder]

    def _remote(
        self, address: str, version: str | None, installed: _Download | None, at: Span, call: Body
    ) -> ModuleSource:
        """What `terraform init` has installed, else what `sandpath fetch` has downloaded, else a summary."""
        remote, absence = parse_remote(address, version), "not here"
        if installed and self._holds(installed, remote):
            if installed.fits(address, version):
                return self._downloaded(installed.folder, at)
            absence = "`.terraform` holds another version than this call asks for"
        wanted = addresses.downloadable(address, version)
        if wanted is None:
            return self._summarised(remote, call, absence, advice=_GET_ADVICE)
        folder = self.workspace.downloaded(wanted, at)
        if folder and configuration.module_files(self.files_in(folder)):
            return self._downloaded(folder, at)
        return self._summarised(remote, call, absence)

    def _holds(self, download: _Download, remote: Remote) -> bool:
        is_same_package = str(parse_remote(download.address)) == str(remote)
        return is_same_package and bool(configuration.module_files(self.files_in(download.folder)))

    def _summarised(
        self, remote: Remote, call: Body, absence: str = "not here", advice: str = FETCH_ADVICE
    ) -> ModuleSource:
        if self.summaries and (summary := self.summaries.find(remote.package, remote.folder, remote.version, call)):
            return ModuleSource(
                summary.row.configuration, ".", is_foreign=True, remote=remote, main=summary.row.main, summary=summary
            )
        raise NotHere(f"are in `{remote}` and {absence}; {advice}")

    def _downloaded(self, folder: str, at: Span) -> ModuleSource:
        def read(path: str) -> str:
            text = self.workspace.text(path)
            self.workspace.pass_over(path)
            return text

        def report(error: InputError) -> None:
            self.workspace.diagnostics.error(f"in the downloaded module, {error}", at)

        if folder not in self._loaded:
            self._loaded[folder] = configuration.load(self.files_in(folder), read, report)
        return ModuleSource(self._loaded[folder], folder, is_foreign=True)

    def _manifest(self, root: str) -> dict[str, _Download]:
        """The downloads of a root, by the keys of their calls."""
        if root not in self._installed:
            try:
                modules = json.loads(self.workspace.peek(join(root, ".terraform/modules/modules.json") or ""))[
                    "Modules"
                ]
                found = {
                    module["Key"]: _Download(
                        address=str(module["Source"]), version=str(module.get("Version")), folder=folder
                    )
                    for module in modules
                    if (folder := join(root, module["Dir"].replace("\\", "/")))
                }
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                found = {}  # each call that needed it is then reported
            self._installed[root] = found
        return self._installed[root]
