"""The addresses by which a kustomization names something outside the repository."""

from __future__ import annotations

import re
from urllib.parse import parse_qs

from analyzer.model.remotes import GitFolder

_REMOTE = re.compile(r"(?i)[a-z+]+://|git::|[\w.-]+@[\w.-]+[:/]|[\w-]+(\.[\w-]+)+[/:].+/")
_ADDRESS = re.compile(r"(?i)(?P<host>(?:https?|ssh)://[^/]+/|[\w.-]+@[\w.-]+[:/]|[\w-]+(?:\.[\w-]+)+[/:])(?P<path>.+)")
# The ways to tell the repository from the folder in it, in Kustomize's order of choice.
_REPOSITORY_AND_FOLDER = (
    re.compile(r"(.*?\b_git/[^/]+)/*(.*)"),
    re.compile(r"(.+?)//(.*)"),
    re.compile(r"(.+?\.git)(?:/|$)(.*)"),
    re.compile(r"([^/]+/[^/]+)/?(.*)"),
)
_RAW_FILE = re.compile(
    r"https://(?:raw\.githubusercontent\.com/([^/]+/[^/]+)|github\.com/([^/]+/[^/]+)/raw)"
    r"/(?:refs/(?:heads|tags)/)?(?P<ref>[^/]+)/(?P<file>.+)"
)
_WEB_FILE = re.compile(r"(?i)https?://.*(\.(ya?ml|json)|/releases/(latest/)?download/.*)")


def is_remote(written: str) -> bool:
    return _REMOTE.match(written) is not None


def git_folder(written: str) -> GitFolder | None:
    """The folder or file of a git repository that an address means. None for any other, such as a release's asset."""
    address, _, query = re.sub(r"(?i)^git::", "", written).partition("?")
    if raw := _RAW_FILE.fullmatch(address):
        return GitFolder(f"https://github.com/{raw[1] or raw[2]}", ref=raw["ref"], folder=raw["file"])
    parts = _ADDRESS.fullmatch(address)
    if parts is None or _WEB_FILE.fullmatch(address):
        return None
    split = next(filter(None, (pattern.fullmatch(parts["path"]) for pattern in _REPOSITORY_AND_FOLDER)), None)
    if split is None:
        return None
    options = parse_qs(query)
    ref = (options.get("ref") or options.get("version") or [""])[0]
    return GitFolder(_clone_prefix(parts["host"]) + split[1], ref=ref, folder=split[2].strip("/") or ".")


def _clone_prefix(host: str) -> str:
    """What git needs before the repository's path. A host with a user and no scheme is reached over SSH."""
    if "://" in host:
        return host
    return f"{host[:-1]}:" if "@" in host else f"https://{host[:-1]}/"
