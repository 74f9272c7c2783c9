"""What the `source` of a module call names, where `sandpath fetch` can download it."""

from __future__ import annotations

import posixpath
import re
from urllib.parse import unquote

from analyzer.model.remotes import GitFolder, RegistryModule

_DEFAULT_REGISTRY = "registry.terraform.io"
_REGISTRY_MODULE = re.compile(r"(?:([\w-]+(?:\.[\w-]+)+(?::[0-9]+)?)/)?([\w-]+/[\w-]+/\w+)", re.ASCII)
# Terraform knows these for git hosts without `git::`.
_SHORTHAND = re.compile(r"((?:github\.com|bitbucket\.org)/[^/]+/[^/]+)/?(.*)")


def downloadable(address: str, version: str | None) -> GitFolder | RegistryModule | None:
    if repository := git_folder(address):
        return repository
    package, folder, _ = split(address)
    if match := _REGISTRY_MODULE.fullmatch(package):
        return RegistryModule(f"{(match[1] or _DEFAULT_REGISTRY).lower()}/{match[2]}", version or "", folder)
    return None


def git_folder(address: str) -> GitFolder | None:
    url, folder, query = split(address.removeprefix("git::"))
    if short := _SHORTHAND.fullmatch(url):
        url, folder = f"https://{short[1].removesuffix('.git')}.git", posixpath.normpath(f"./{short[2]}/{folder}")
    elif not address.startswith(("git::", "git@", "git://")):
        return None
    ref = re.search(r"(?:^|&)ref=([^&]*)", query)
    return GitFolder(url, unquote(ref[1]) if ref else "", folder)


def split(address: str) -> tuple[str, str, str]:
    """The package, the folder after `//`, and the query."""
    address, _, query = address.partition("?")
    package, *folder = re.split(r"(?<!:)//(?<!:///)", address, maxsplit=1)
    return package, posixpath.normpath("./" + "".join(folder)), query
