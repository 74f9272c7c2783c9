"""Which host an address leads to, and whether it may be contacted."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Collection
from typing import NamedTuple
from urllib.parse import unquote

from analyzer.fetch.limits import FetchError
from analyzer.model.remotes import GitFolder, RegistryModule, Remote

# These are narrow on purpose: git, curl, Go and Python must all find the same host in what they let through.
_HOST = r"(?P<name>[A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9A-Fa-f:]+\])"
_URL = re.compile(
    r"(?P<scheme>[a-z]+)://(?:(?P<user>(?!-)[\w.~%!$&'()*+,;=:-]*)@)?"
    + _HOST
    + r"(?::(?P<port>[0-9]{1,5}))?(?P<path>/[!-\[\]-~]*)?",
    re.ASCII,
)
_SCP = re.compile(r"(?:\w[\w.-]*@)?" + _HOST + r":(?!//)[\w~/][\w.~/+-]*", re.ASCII)
_DEFAULT_PORTS = {"http": 80, "https": 443, "oci": 443, "ssh": 22, "git": 9418}


class HostRefused(FetchError):
    pass


class Address(NamedTuple):
    """`host` has its port unless that is the scheme's own. `login` is the `user:password` that the URL holds."""

    scheme: str
    host: str
    path: str = ""
    login: str = ""

    @property
    def url(self) -> str:
        """The URL without its login."""
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def is_loopback(self) -> bool:
        name = re.sub(r":[0-9]+$", "", self.host).strip("[]")
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"


def parse(url: str, schemes: Collection[str] = ("https", "http")) -> Address:
    """Raises `FetchError` for what is no URL of one of the schemes. For `ssh`, git's `user@host:path` is one."""
    if (match := _URL.fullmatch(url)) and match["scheme"] in schemes:
        scheme, name = match["scheme"], match["name"].lower()
        port = int(match["port"] or _DEFAULT_PORTS[scheme])
        host = name if port == _DEFAULT_PORTS[scheme] else f"{name}:{port}"
        if port < 2**16:
            return Address(scheme, host, path=match["path"] or "", login=unquote(match["user"] or ""))
    if "ssh" in schemes and (match := _SCP.fullmatch(url)):
        return Address("ssh", match["name"].lower())
    raise FetchError(f"its address is no valid URL with one of the schemes {', '.join(schemes)}")


def address_of(remote: Remote) -> Address:
    """Where the download of a remote starts. Raises `FetchError`."""
    if isinstance(remote, GitFolder):
        return parse(remote.url, ("https", "http", "ssh", "git"))
    if isinstance(remote, RegistryModule):
        return parse(f"https://{remote.address}")
    return parse(remote.repository, ("https", "http", "oci"))


class Hosts:
    """Lets a run contact the `allowed` hosts, or any if that is None, and `announces` each before it first does."""

    def __init__(self, allowed: Collection[str] | None, announce: Callable[[str], None]) -> None:
        self.are_limited = allowed is not None
        self._allowed = {host.lower() for host in allowed or ()}
        self._announce = announce
        self._contacted: set[str] = set()

    def contact(self, host: str) -> None:
        if self.are_limited and host not in self._allowed:
            raise HostRefused(f"`{host}` is not among the allowed hosts; if you trust it, add `--allow-host {host}`")
        if host not in self._contacted:
            self._contacted.add(host)
            self._announce(host)
