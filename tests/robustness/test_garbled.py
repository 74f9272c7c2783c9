"""A file that cannot be decoded stops a scan from passing, and a file that is binary on purpose does not."""

import shutil

import pytest

import analyzer
from analyzer.model.diagnostics import UsageError

BINARY = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
COMPOSE = "services:\n  agent: {image: a, labels: {sandpath-zone: sandbox}}\n"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: a}]}\n"
ADVICE = "holds NUL characters, as UTF-16 does that is damaged or has no byte-order mark; save it as UTF-8"


def garbled(result):
    return [diagnostic.message for diagnostic in result.diagnostics if ADVICE in diagnostic.message]


@pytest.mark.parametrize("name", ["a.yaml", "a/b.json", "a/main.tf", ".env", "a/compose.yaml.j2", "a/Kustomization"])
@pytest.mark.parametrize("data", [POD.encode("utf-16-be"), POD.encode("utf-16")[:-1]], ids=["no mark", "cut short"])
def test_a_file_that_may_deploy_something_is_an_error(scan, name, data):
    result = scan({"compose.yaml": COMPOSE, name: data})
    assert garbled(result) == [f"`{name}` {ADVICE}"]
    assert result.unread()


def test_a_file_that_the_user_names_is_an_error_with_no_ending_too(enter):
    enter({"rendered": POD.encode("utf-16-le")})
    assert garbled(analyzer.scan("rendered")) == [f"`rendered` {ADVICE}"]


def test_a_configuration_that_the_user_names_is_a_usage_error(enter):
    enter({"compose.yaml": COMPOSE, "ours": "version: 1\n".encode("utf-16-le")})
    with pytest.raises(UsageError, match=f"`ours` {ADVICE}"):
        analyzer.scan(config="ours")


def test_binary_files_that_are_only_handed_to_workloads_are_quiet(scan):
    service = "{image: a, labels: {sandpath-zone: sandbox}, secrets: [key], volumes: [./logo.png:/a, ./data:/b]}"
    files = {
        "compose.yaml": f"services:\n  agent: {service}\nsecrets:\n  key: {{file: key.p12}}\n",
        "k8s/kustomization.yaml": "secretGenerator: [{name: a, files: [store.jks]}]\n",
        "._compose.yaml": b"\0\x05\x16\x07\0\x02\0\0Mac OS X",
    }
    result = scan(files | dict.fromkeys(("logo.png", "key.p12", "data/1.in", "k8s/store.jks"), BINARY))
    assert not garbled(result) and not result.unread()


def test_of_the_files_that_a_proxy_mounts_only_its_configuration_is_an_error(scan):
    compose = COMPOSE + "  proxy: {image: ubuntu/squid, volumes: [./conf:/etc/squid]}\n"
    files = {"conf/squid.conf": "http_port 3128\n".encode("utf-16-le"), "conf/old.conf.gz": BINARY}
    assert garbled(scan(files | {"compose.yaml": compose})) == [f"`conf/squid.conf` {ADVICE}"]


@pytest.mark.skipif(not shutil.which("helm"), reason="needs helm")
def test_a_binary_file_in_a_chart_is_quiet(scan):
    files = {"a/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "a/templates/pod.yaml": POD}
    result = scan(files | {"a/files/logo.png": BINARY})
    assert "a/templates/pod.yaml" in result.coverage.files
    assert not garbled(result) and not result.unread()
