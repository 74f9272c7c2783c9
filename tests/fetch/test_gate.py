import http.client
from urllib.parse import urlsplit

import pytest

from analyzer.fetch import gate
from analyzer.fetch.hosts import HostRefused, Hosts
from analyzer.fetch.job import Job
from analyzer.fetch.limits import Deadline, FetchError


def ask(site, proxies):
    """Asks as a program would, and fails as its run would."""
    connection = http.client.HTTPSConnection(urlsplit(proxies["HTTPS_PROXY"]).netloc)
    connection.set_tunnel(site.host)
    try:
        connection.request("GET", "/page")
        return connection.getresponse().read()
    except OSError:
        raise FetchError("the program fails") from None
    finally:
        connection.close()


def test_the_gate_lets_through_to_allowed_hosts_only(serve, tmp_path):
    allowed, other, announced = serve(tls=True), serve(tls=True), []
    allowed.pages["/page"] = b"content"
    job = Job(Hosts([allowed.host], announced.append), Deadline(20), scratch=tmp_path, shared=tmp_path)
    with gate.opened(job) as proxies:
        assert ask(allowed, proxies) == b"content"
    with pytest.raises(HostRefused, match=other.host), gate.opened(job) as proxies:
        ask(other, proxies)
    assert (announced, other.requests) == ([allowed.host], [])
