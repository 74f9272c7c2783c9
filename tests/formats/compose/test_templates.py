import json

import pytest

PLAIN = "services:\n  web:\n    image: app:${TAG}\n"
JINJA = "{# the stack #}\nservices:\n{% if web %}\n  web:\n    image: {{ image }}\n{% endif %}\n"


def unread(found):
    return [each.span.file for each in found.workspace.diagnostics.sorted() if each.code == "unread-template"]


@pytest.mark.parametrize(
    "name", ["docker-compose.yml.j2", "compose.yaml.example", "stack.tpl", "compose.yml.tftpl", "compose.yml.prod"]
)
def test_a_file_that_needs_no_rendering_is_read(load, name):
    found = load({name: PLAIN})
    assert (found.files, found.said()) == ([(name,)], [])


def test_json_is_read(load):
    found = load({"stack.json": json.dumps({"services": {"web": {"image": "app"}}}, indent="\t")})
    assert (found.files, found.said()) == ([("stack.json",)], [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("roles/app/templates/docker-compose.yml.j2", JINJA),
        ("stack.yml.j2", JINJA),
        ("roles/app/templates/stack.yml", JINJA),
        ("compose.yaml.erb", "<%= services %>"),
        ("compose.yaml.tpl", "services:\n${services}\n  - ["),
        ("compose.json", '{"services": '),
        ("templates/compose.yaml", PLAIN + "    volumes: ['/{{ source }}:/data']"),
    ],
)
def test_a_template_is_a_blind_spot(load, name, text):
    found = load({name: text})
    assert (unread(found), found.said("error")) == ([name], [])


def test_a_template_with_placeholders_alone_is_read_too(load):
    found = load({"compose.yml.j2": "services:\n  web:\n    image: app:{{ tag }}\n"})
    assert (found.files, unread(found)) == ([("compose.yml.j2",)], ["compose.yml.j2"])


def test_beside_a_real_project_a_template_counts_and_examples_and_old_copies_are_skipped(load):
    found = load(dict.fromkeys(["compose.yaml", "compose.yaml.tpl", "compose.yaml.example", "compose.yaml.bak"], PLAIN))
    assert found.files == [("compose.yaml",), ("compose.yaml.tpl",)]
    assert (found.workspace.skipped, found.said()) == ({"compose.yaml.example", "compose.yaml.bak"}, [])


def test_the_files_of_other_tools_are_quiet(load):
    found = load(
        {
            ".gitlab-ci.yml.j2": JINJA,
            "chart/Chart.yaml": "name: chart",
            "chart/ci/values.yaml.tpl": JINJA,
            "composer.json": '{"extra": {"services": {"web": {"image": "app"}}}}',
            "nginx.conf.j2": "server {{ name }}",
        }
    )
    assert (found.files, found.said()) == ([], [])


@pytest.mark.parametrize("text", [JINJA, "services:\n  web:\n    image: ${{ values.image }}\n"])
def test_a_template_with_a_plain_name_is_no_error(load, text):
    found = load(text)
    assert (set(unread(found)), found.said("error")) == ({"compose.yaml"}, [])


@pytest.mark.parametrize("name", ["compose.yaml", ".env"])
@pytest.mark.parametrize(
    "content", [b"\0GITCRYPT\0\x9a\x01[", b"$ANSIBLE_VAULT;1.1;AES256\n6162\n", b'{\n\t"data": "ENC[AES256_GCM,a]"\n}']
)
def test_an_encrypted_file_is_a_blind_spot(load, name, content):
    found = load({"compose.yaml": PLAIN} | {name: content})
    assert [(said.level, said.code) for said in found.workspace.diagnostics.sorted()] == [("warning", "unavailable")]


def test_values_that_sops_encrypted_are_unknown(load):
    value = "ENC[AES256_GCM,data:a,type:str]"
    service = f"    privileged: {value}\n    environment:\n      A: {value}\n    env_file: a.env\n"
    found = load({"compose.yaml": f"{PLAIN}{service}sops: {{mac: x}}", "a.env": f"B={value}\nsops_mac={value}"})
    assert {name: text.literal for name, text in found.environment("web").items()} == {"A": None, "B": None}
    assert found.said("error") == []
    assert "SOPS" in "".join(found.said("warning"))
