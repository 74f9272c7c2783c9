"""A fault is an error with its file, line and cause, and all the rest is still read."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analyzer.formats.compose.schema import SERVICE_KEYS
from analyzer.syntax import limits

GOOD = {"good/compose.yaml": "services: {ok: {image: ok}}"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("priviledged: true", "Did you mean `privileged`"),
        ("volumes: ./a:/a", "`volumes` must be a list, but is a string"),
        ("environment: hunter2", "must be a list or a mapping"),
        ("environment: [{A: hunter2}]", "must be a string, but is a mapping"),
        ("environment: {A: '${hunter2 }'}", "invalid interpolation"),
        ("PASSWORD=hunter2: x", "this is not a key of a service"),
        ("use_api_socket: hunter2", "must be true or false"),
        ("ports: ['hunter2:80']", "invalid port"),
        ("ports: [70000]", "invalid port"),
        ("volumes: [{type: bind, source: /}]", "needs `target`"),
        ("command: run 'hunter2", "never closed"),
        ("scale: many", "whole number"),
        ("networks: [back]", "network `back` is not defined"),
        ("volumes_from: [b]", "service `b` is not defined"),
        ("extends: {file: none.yml, service: a}", "`none.yml` is not there"),
        ("extends: {file: ../out.yml, service: a}", "outside the repository"),
        ("extends: b", "no service `b`"),
        ("extends: a", "cycle"),
    ],
)
def test_a_bad_field_leaves_the_rest_of_its_service(load, line, cause):
    result = load(f"services:\n  a:\n    image: a\n    {line}\n    pid: host\n    x-own: [1]\n")
    (said,) = result.said()
    assert result.said("error") == [said]
    assert said.startswith("compose.yaml:4: ")
    assert cause in said
    assert "hunter2" not in said
    assert str(result["a"].pid.value) == "host"


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("compose.yaml", "services:\n\ta: {}", "compose.yaml:2: invalid YAML"),
        ("stack.yml", "services:\n  a:\n    image: a\n   b: [", "stack.yml:4: invalid YAML"),
        ("compose.yaml", "", "compose.yaml:1: this Compose file defines no services"),
        ("compose.yaml", "web: {image: a}\ndb: {image: b}", "compose.yaml:1: this Compose file has no `services`"),
        ("compose.yaml", "just words", "compose.yaml:1: a Compose file must be a mapping"),
        ("compose.yaml", "services: [a]", "compose.yaml:1: `services` must be a mapping"),
        ("compose.yaml", b"\x89PNG\r\n\x1a\n\0", "compose.yaml:1: `compose.yaml` holds NUL characters"),
    ],
)
def test_a_broken_file_leaves_the_others(load, name, text, start):
    result = load(GOOD | {name: text})
    assert result.files == [("good/compose.yaml",)]
    assert [said[: len(start)] for said in result.said("error")] == [start]


def test_a_named_file_is_an_error_unless_it_is_another_format(load):
    result = load({"a.yml": "a: [", "pod.yml": "apiVersion: v1\nkind: Pod"}, paths=["a.yml", "pod.yml"])
    assert [said[:6] for said in result.said("error")] == ["a.yml:"]


def test_an_oversized_file_is_refused(load, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100)
    result = load({"stack.yml": "services:\n  a:\n    image: a\n" + "#" * 100})
    assert "larger than the limit" in result.said("error")[0]


def test_users_of_an_undefined_network_still_share_it(load):
    result = load("services: {a: {image: a, networks: [n]}, b: {image: b, networks: [n]}}")
    assert result["a"].networks[0].network is result["b"].networks[0].network


def test_a_bad_line_of_an_env_file_leaves_the_others(load):
    result = load({"compose.yaml": "services: {a: {image: $A}}", ".env": "hunter2 !\nA=a"})
    assert [said[:7] for said in result.said("error")] == [".env:1:"]
    assert str(result["a"].image) == "a"


def test_nothing_outside_the_repository_is_read(load, repo):
    root = repo({"../out.env": "LEAK=outside", "../out.yml": "services: {leak: {image: a}}"})
    (root / ".env").symlink_to("../out.env")
    (root / "compose.b.yml").symlink_to("../out.yml")
    result = load(f"""
        include: [../out.yml, {root.parent}/out.yml]
        services: {{a: {{image: $LEAK, env_file: [.env, ../out.env], secrets: [s, t]}}}}
        secrets: {{s: {{file: ../out.env}}, t: {{file: .env}}}}
    """)
    container = result["a"]
    assert (container.image.literal, container.environment, len(result.projects[0].containers)) == (None, (), 1)
    assert [each.missing for each in container.env_files] == [True, True]
    assert [use.blob.content.literal for use in container.blobs] == [None, None]
    assert [said.split(":")[0] for said in result.said("error")] == ["compose.b.yml", "compose.yaml"]


@pytest.mark.parametrize("path", ["oci://registry.example/app:1", "git@example.com:a/b.git", "${WHERE}/a.yml"])
def test_an_include_that_is_not_here_is_a_blind_spot(load, path):
    result = load(f"include: ['{path}']\nservices: {{a: {{image: a, depends_on: [theirs]}}}}")
    assert len(result.said("warning")) == len(result.said()) == 2


def test_an_include_cycle_is_reported(load):
    result = load({f"{a}.yml": f"include: [{b}.yml]\nservices: {{{a}: {{image: x}}}}" for a, b in ("ab", "ba")})
    assert result.said() == ["b.yml:1: `include` forms a cycle: a.yml -> b.yml -> a.yml"]
    assert len(result.projects[0].containers) == 2


def chain(length, width):
    files = {f"f{n}.yml": f"include: {[f'f{n + 1}.yml'] * width}" for n in range(length)}
    return files | {f"f{length}.yml": "services: {a: {image: a}}"}


def heirs(order):
    return "services:\n  s0: {image: a}\n" + "".join(f"  s{n}: {{extends: s{n - 1}}}\n" for n in order)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (chain(40, 1), "levels deep"),
        (chain(20, 3), "more than 1,000 files"),
        ({"f0.yml": heirs(range(1, 50))}, "levels deep"),
        ({"f0.yml": heirs(range(50, 0, -1))}, "levels deep"),
        (chain(0, 0) | {".env": "A=aaaaaaaaaa\n" + "A=$A$A$A$A\n" * 40}, "variables add more than"),
        (chain(0, 0) | {".env": "A=$B-\n" + "A=$A$A$A$A\n" * 9}, "variables add more than"),
        (chain(0, 0) | {".env": "A=" + "${A:-" * 5000}, "nested more than"),
    ],
)
def test_limits(load, files, cause):
    assert cause in load(files, compose_files=("f0.yml",)).said("error")[0]


INNER = ["source", "target", "type", "path", "file", "service", "name", "replicas", "test", "aliases", "external"]
WORDS = st.sampled_from(["", "a", ".", "/", "~", "a:b", "$A", "${A:+b}", "${", "\0", "a=b", "80", "'", "bind", "../a"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(INNER), inner, max_size=3),
    max_leaves=5,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(value=VALUES)
def test_no_value_of_any_field_loses_the_service(load, value):
    resource = dict.fromkeys([*INNER, "driver_opts", "labels", "internal", "environment", "content"], value)
    document = {kind: {"a": resource} for kind in ("networks", "volumes", "secrets", "configs")}
    services = {key: {"image": "a", key: value} for key in sorted(SERVICE_KEYS - {"provider"})}
    services["user"] |= {"secrets": ["a"], "configs": ["a"]}
    result = load({"compose.yaml": json.dumps(document | {"services": services, "include": value, "name": value})})
    assert [each.name for each in result.projects[0].containers] == list(services)
