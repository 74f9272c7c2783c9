"""HTTP requests that check the host of each redirect, and send credentials only to the host that they are for."""

from __future__ import annotations

import base64
import http.client
import ssl
import threading
import urllib.request
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple
from urllib.parse import urljoin

from analyzer.fetch import hosts, limits
from analyzer.fetch.hosts import Address
from analyzer.fetch.job import Job
from analyzer.fetch.limits import FetchError
from analyzer.version import VERSION

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_CHUNK_BYTES = 64 * 1024


class Response(NamedTuple):
    url: str
    status: int
    headers: http.client.HTTPMessage
    body: bytes


def basic(login: str) -> str:
    """The `Authorization` header for `user:password`."""
    return "Basic " + base64.b64encode((login if ":" in login else f"{login}:").encode()).decode()


def get(
    url: str, job: Job, authorizations: Mapping[tuple[str, str], str], tls: ssl.SSLContext | None = None
) -> Response:
    """`authorizations` has the header to send to a scheme and host. Raises `FetchError` unless the request succeeds."""
    for _ in range(_MOST_REDIRECTS):
        address = hosts.parse(url)
        job.hosts.contact(address.host)
        headers = {"User-Agent": f"sandpath/{VERSION}"}
        if header := basic(address.login) if address.login else authorizations.get((address.scheme, address.host)):
            headers["Authorization"] = header
        response = _in_time(address, headers, job, tls)
        if 200 <= response.status < 300:
            return response
        if response.status not in _REDIRECTS or "Location" not in response.headers:
            raise FetchError(f"`{address.host}` answers with status {response.status}")
        url = resolved(response.url, response.headers["Location"])
    raise FetchError(f"it is redirected more than {_MOST_REDIRECTS} times")


def resolved(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        raise FetchError("the server gives a link that is no valid URL") from None


def _in_time(address: Address, headers: dict[str, str], job: Job, tls: ssl.SSLContext | None) -> Response:
    """Asks in a thread, since a socket's timeout stops neither a slow name server nor headers that trickle in."""
    answer: Future[Response] = Future()

    def ask() -> None:
        try:
            answer.set_result(_ask(address, headers, job, tls))
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            said = getattr(cause, "strerror", None) or type(cause).__name__  # other messages may quote a header
            answer.set_exception(FetchError(f"the request to `{address.host}` fails: {said}"))
        except FetchError as error:
            answer.set_exception(error)

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(job.deadline.left())
    return answer.result(0)


def _ask(address: Address, headers: dict[str, str], job: Job, tls: ssl.SSLContext | None) -> Response:
    opener = urllib.request.OpenerDirector()  # with only these handlers, it follows no redirect by itself
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler(context=tls))
    opener.add_handler(urllib.request.UnknownHandler())
    with opener.open(urllib.request.Request(address.url, headers=headers), timeout=job.deadline.left() + 1) as stream:
        body = bytearray()
        while chunk := stream.read1(_CHUNK_BYTES):
            body += chunk
            limits.check_size(len(body))
            job.deadline.left()
        if stream.length:
            raise FetchError(f"`{address.host}` broke off its answer")
        return Response(address.url, stream.status, stream.headers, bytes(body))
