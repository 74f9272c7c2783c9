"""A proxy on loopback that keeps a program to the allowed hosts, wherever a server sends it."""

from __future__ import annotations

import contextlib
import http.client
import select
import socket
import threading
import urllib.request
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from analyzer.fetch import hosts, web
from analyzer.fetch.job import Job
from analyzer.fetch.limits import FetchError

_CHUNK_BYTES = 64 * 1024
_POLL_S = 0.05


@contextlib.contextmanager
def opened(job: Job) -> Iterator[dict[str, str]]:
    """The variables that send a program through the gate. If it fails after a refusal, the refusal is raised."""
    refusals: list[FetchError] = []

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self) -> None:  # with no other method, plain HTTP is refused
            try:
                host = hosts.parse(f"https://{self.path}").host
                job.hosts.contact(host)
                with _connect(host, job) as far:
                    self.send_response(HTTPStatus.OK)
                    self.end_headers()
                    _relay(self.connection, far, job)
            except FetchError as refusal:
                refusals.append(refusal)
            except (OSError, ValueError, http.client.HTTPException):
                pass  # the connection is closed, which the program reports

        def log_message(self, format: str, *arguments: object) -> None:
            """Logs nothing."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever, args=[_POLL_S], daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        variables = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ""}
        try:
            yield variables | {name.upper(): value for name, value in variables.items()}
        except FetchError as error:
            raise (refusals[0] if refusals else error) from None
        finally:
            server.shutdown()


def _connect(host: str, job: Job) -> socket.socket:
    """A connection to a host, through the user's own proxy if there is one."""
    target, proxy = urlsplit(f"//{host}"), urllib.request.getproxies().get("https")
    name, port = target.hostname or "", target.port or 443
    if not proxy or urllib.request.proxy_bypass(host):
        return socket.create_connection((name, port), job.deadline.left())
    via = urlsplit(proxy if "://" in proxy else f"//{proxy}")
    login = unquote(via.netloc.rpartition("@")[0])
    connection = http.client.HTTPConnection(via.hostname or "", via.port, job.deadline.left())
    connection.set_tunnel(name, port, {"Proxy-Authorization": web.basic(login)} if login else {})
    connection.connect()
    return connection.sock


def _relay(near: socket.socket, far: socket.socket, job: Job) -> None:
    while True:
        for ready in select.select([near, far], [], [], job.deadline.left())[0]:
            data = ready.recv(_CHUNK_BYTES)
            if not data:
                return
            (far if ready is near else near).sendall(data)
