"""What `docker compose config` cannot show: unknown values, origins, places, and the content of files."""

import codecs

import pytest

from analyzer.model.facts.docker import Base
from analyzer.model.spans import Span
from analyzer.model.values import Symbol, SymbolicString, Tristate


def service(body, rest=""):
    return f"services: {{a: {{image: a, {body}}}}}\n{rest}"


def shell(name):
    return SymbolicString.of(Symbol(f"env:{name}", name))


def origins(text):
    return {(each.name, str(SymbolicString(each.value)), str(each.span), each.sample) for each in text.origins}


@pytest.mark.parametrize("item", ["KEY", "KEY=$KEY", "KEY=${KEY:?needed}", "KEY=${KEY:-}", "KEY=${OTHER:-${KEY-}}"])
def test_a_variable_of_the_shell_stays_a_symbol(load, monkeypatch, item):
    monkeypatch.setenv("KEY", "ours")
    assert load(service(f"environment: ['{item}']")).environment("a") == {"KEY": shell("KEY")}


def test_an_empty_default_is_empty_in_a_setting_even_through_dotenv(load):
    text = service("privileged: '${P:-}', pid: '${PID}', command: 'run --key=${PID} x'")
    container = load({"compose.yaml": text, ".env": "PID=${MODE:-}"})["a"]
    assert (container.privileged.value, container.pid) == (Tristate.NO, None)
    assert container.command.value == (
        SymbolicString.of("run"),
        SymbolicString.of("--key=", shell("MODE")),
        SymbolicString.of("x"),
    )
    assert [bool(word.origins) for word in container.command.value] == [False, True, False]


@pytest.mark.parametrize("value", ["${P}", "${P:+true}"])
def test_an_unknown_switch_is_a_maybe(load, value):
    assert load(service(f"privileged: '{value}'"))["a"].privileged.value is Tristate.MAYBE


def test_a_conditional_grant_is_never_silently_dropped(load):
    result = load(service("volumes: ['${D:+/run/docker.sock:/s}', './a:/a${RO:+:ro}']"))
    mounts = [(str(each.source), each.read_only) for each in result["a"].mounts]
    assert mounts == [("/run/docker.sock", Tristate.NO), ("./a", Tristate.NO)]
    assert len(result.said("note")) == len(result.said("warning")) == 1


def test_an_unknown_network_mode_may_leave_the_default_network(load):
    container = load(service("network_mode: '${MODE}'"))["a"]
    assert (container.network_mode.value, container.networks[0].implicit) == (shell("MODE"), True)


def test_origins_nest(load):
    result = load({"compose.yaml": service("environment: [U=$URL]"), ".env": "PASS=pw\nURL=db://u:${PASS}@db"})
    expected = {("PASS", "pw", ".env:1", False), ("URL", "db://u:pw@db", ".env:2", False)}
    assert origins(result.environment("a")["U"]) == expected


def test_an_unset_variable_would_be_in_the_missing_dotenv(load):
    (origin,) = load(service("environment: [A=$B]")).environment("a")["A"].origins
    assert origin.span == Span(".env")


@pytest.mark.parametrize("sample", [".env.example", ".env.sample", "env.template", "example.env"])
def test_a_sample_stands_in_for_dotenv(load, sample):
    text = service("env_file: .env, environment: ['X=$A', 'Y=$B', 'Z=${B:-z}']")
    result = load({"compose.yaml": text, sample: "A=a\nB=\n"})
    found = result.environment("a")
    assert found == {
        "A": SymbolicString.of("a"),
        "B": shell("B"),
        "X": SymbolicString.of("a"),
        "Y": shell("B"),
        "Z": SymbolicString.of("z"),
    }
    assert origins(found["A"]) == origins(found["X"]) == {("A", "a", f"{sample}:1", True)}
    assert [(each.missing, each.sample) for each in result["a"].env_files] == [(True, sample)]
    assert len(result.said("note")) == len(result.said()) == 1


def test_a_missing_env_file_is_marked(load):
    result = load(service("env_file: a.env"))
    assert [(str(each.path), each.missing, each.sample) for each in result["a"].env_files] == [("./a.env", True, None)]
    assert len(result.said("note")) == len(result.said()) == 1


def test_an_ignored_env_file_is_read(load):
    result = load({"compose.yaml": service("env_file: a.env"), "a.env": "#\nA=a", ".gitignore": "*.env"})
    (variable,) = result["a"].environment
    assert (str(variable.span), variable.env_file) == ("a.env:2", result["a"].env_files[0])


@pytest.mark.parametrize(
    ("written", "base", "parts"),
    [
        (r"C:\Users\me:/x:ro", Base.ROOT, ("c:", "Users", "me")),
        (r"\\.\pipe\docker_engine:\\.\pipe\docker_engine", Base.ROOT, ("pipe", "docker_engine")),
        ("//var/run/docker.sock:/x", Base.ROOT, ("var", "run", "docker.sock")),
        (r".\data:C:\data", Base.REPOSITORY, ("data",)),
        ("${HOME:-/root}/.aws:/x", Base.HOME, (".aws",)),
        ("${RUNTIME}/docker.sock:/x", Base.UNKNOWN, ("${RUNTIME}", "docker.sock")),
        ("${WHOLE}", Base.UNKNOWN, ("${WHOLE}",)),
        ("../../up:/x", Base.REPOSITORY, ("..", "..", "up")),
    ],
)
def test_bind_sources(load, written, base, parts):
    (mount,) = load(service(f"volumes: ['{written}']"))["a"].mounts
    assert (mount.source.base, mount.source.parts) == (base, parts)


def test_a_bind_follows_links_and_holds_a_small_text_file(load, repo):
    root = repo({"real/app.conf": "key\n", "big": "x" * 70_000, "binary": b"abcd\0", "local": "x"})
    (root / "link").symlink_to("real")
    text = service("volumes: [./link/app.conf:/a, ./big:/b, ./binary:/c, ./local:/d, ./real:/e]")
    mounts = load({"compose.yaml": text, ".gitignore": "local"})["a"].mounts
    assert str(mounts[0].source) == "./real/app.conf"
    assert [each.content for each in mounts] == [SymbolicString.of("key"), None, None, None, None]


def test_volumes_that_are_binds_or_shares(load):
    text = """
        services: {a: {image: a}}
        volumes:
          here: {driver_opts: {type: none, o: bind, device: ./data}}
          nfs: {driver_opts: {type: nfs, o: "addr=nas,rw", device: ":/data"}}
          smb: {driver_opts: {type: cifs, device: //nas/data}}
    """
    found = [(str(each.device), each.export) for each in load({"x/compose.yaml": text}).projects[0].volumes]
    assert found == [("./x/data", None), ("None", "nas:/data"), ("None", "nas:/data")]


def test_the_content_of_secrets_and_configs(load):
    rest = """
secrets: {f: {file: f}, s: {file: s}, m: {file: m}, n: {file: ./m}, e: {environment: E}, x: {external: true}}
configs: {c: {content: "key=${E}"}}
"""
    text = service("secrets: [f, s, m, n, e, x], configs: [c]", rest)
    result = load({"compose.yaml": text, "f": "one\n", "s.example": "two"})
    content = {use.blob.key: use.blob.content for use in result["a"].blobs}
    assert origins(content["f"]) == {("f", "one", "f:1", False)}
    assert origins(content["s"]) == {("s", "two", "s.example:1", True)}
    assert (content["e"], content["c"]) == (shell("E"), SymbolicString.of("key=", shell("E")))
    assert content["m"] == content["n"] != content["x"]
    assert content["m"].literal is content["x"].literal is None


def test_unknown_ports(load):
    known, unknown = load(service("ports: ['${IP}:${PORT}:80', '${ALL}']"))["a"].published
    assert (known.ports.names(), known.host_ports, known.host_ip) == (["tcp/80"], None, shell("IP"))
    assert unknown.ports.names() == ["tcp/1-65535"]


def test_links_hooks_and_providers(load):
    result = load("""
        services:
          a: {image: a, links: ["b:alias"], depends_on: [llm], post_start: [{command: x, privileged: true}]}
          b: {image: b, hostname: own}
          llm: {provider: {type: model}}
          cloud: {provider: {type: other}}
    """)
    assert [each.name for each in result.projects[0].containers] == ["a", "b"]
    assert (result["b"].hostnames, result["a"].models) == (("own", "alias"), True)
    assert result["a"].privileged.value is Tristate.MAYBE
    assert len(result.said("warning")) == len(result.said()) == 1


def test_items_keep_their_lines_and_chains(load):
    result = load(
        {
            "compose.yaml": "name: x\ninclude:\n  - a.yml",
            "a.yml": "services:\n  a:\n    extends: {file: b.yml, service: b}\n    cap_add:\n      - OWN",
            "b.yml": "services:\n  b:\n    image: b\n    cap_add:\n      - ONE\n      - TWO",
        }
    )
    places = [[str(each.span), *(f"{how} {at}" for how, at in each.span.chain)] for each in result["a"].cap_add]
    assert places == [
        ["b.yml:5", "extended at a.yml:3", "included at compose.yaml:3"],
        ["b.yml:6", "extended at a.yml:3", "included at compose.yaml:3"],
        ["a.yml:5", "included at compose.yaml:3"],
    ]
    assert str(result["a"].span) == "a.yml:2"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode("cp1252"),
    ],
)
def test_files_as_people_save_them(load, save):
    result = load({"stack.yml": save("services:\n  a:\n    image: $A\n"), ".env": save("A=café\n")})
    assert (str(result["a"].image), result.said()) == ("café", [])
