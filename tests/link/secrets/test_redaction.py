import json

import pytest

import analyzer
from analyzer.model.spans import Span

SECRET = "pl4nted-Value"


def shown(repo, settings, files=None):
    """Every line of a project whose one service has these settings, as reports may show it."""
    text = "services:\n  sandbox:\n    image: alpine\n" + "".join(f"    {line}\n" for line in settings.splitlines())
    files = {"compose.yaml": text, **(files or {})}
    repo(files)
    result = analyzer.scan()
    assert not result.unread()
    lines = [result.excerpt(Span(name, line + 1)) for name, each in files.items() for line in range(each.count("\n"))]
    return "\n".join(line or "" for line in lines)


@pytest.mark.parametrize(
    "settings",
    [
        f"environment:\n  DB_PASSWORD: {SECRET}",
        f"environment:\n  - DB_PASSWORD={SECRET}",
        f"environment: {{A: 1, DB_PASSWORD: '{SECRET}'}}",
        f"environment:\n  DB_PASSWORD: ${{PW:-{SECRET}}}",
        f"environment:\n  DB_PASSWORD: >-\n    {SECRET}\n    {SECRET}2",
        'environment:\n  DB_PASSWORD: "pl4nted\\x2dValue"',
        f"environment:\n  URL: redis://:{SECRET}@cache",
        f"command:\n  - --requirepass\n  - {SECRET}",
        f"command: serve --token={SECRET}",
        f"privileged: true # the old password was {SECRET}",
        f"build: {{args: {{NPM_TOKEN: {SECRET}}}}}",
        f"volumes:\n  - ./${{DB_PASSWORD:-{SECRET}}}:/x",
    ],
)
def test_no_line_shows_a_secret(repo, settings):
    assert "pl4nted" not in shown(repo, settings)


COMMANDS = [
    "mysql -uroot -pVALUE shop",
    "mysql -h db --password VALUE",
    "redis-cli -h cache -a VALUE ping",
    "redis-cli auth VALUE",
    "curl -u app:VALUE http://db",
    "curl -fsSu app:VALUE http://db",
    "curl -uapp:VALUE http://db",
    "curl --user=app:VALUE http://db",
    "curl https://app:a/VALUE@db",
    "smbclient -U app%VALUE //files/share",
    "sshpass -p VALUE ssh db",
    "mongosh -u app -p VALUE",
    "sqlcmd -S db -P VALUE",
    "ldapsearch -w VALUE",
    "serve -password VALUE",
    "rabbitmqctl add_user app VALUE",
    "mc alias set store http://store:9000 app VALUE",
    "htpasswd -bc /etc/users app VALUE",
]
LAYOUTS = {
    "string": lambda words: " " + " ".join(words),
    "quoted": lambda words: " " + json.dumps(" ".join(words)),
    "flow list": lambda words: " " + json.dumps(words),
    "flow list over lines": lambda words: " " + json.dumps(words, indent=2).replace("\n", "\n  "),
    "block list": lambda words: "".join(f"\n- {word}" for word in words),
    "block list with comments": lambda words: "".join(f"\n  - '{word}' # why" for word in words),
    "continued lines": lambda words: " |\n  " + " \\\n  ".join(words),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("value", ["planted", SECRET, "73914682"])
def test_no_line_of_a_command_shows_a_password(repo, layout, value):
    for command in COMMANDS:
        text = shown(repo, "entrypoint:" + LAYOUTS[layout](command.replace("VALUE", value).split()))
        assert value not in text
        assert "entrypoint:" in text


@pytest.mark.parametrize(
    "settings",
    [
        "command: mysql -p'two planted'",
        'command: curl -u "app:two planted" http://db',
        'command: "redis-cli -a \\"two planted\\" ping"',
        "entrypoint:\n- redis-cli\n- -a\n- two planted",
        "entrypoint: connect password=one;planted",
        "command: echo planted | docker login --password-stdin",
        "command: mysql -e \"CREATE USER a IDENTIFIED BY 'planted'\"",
        "command: unheard-of-tool planted7Kq2",
        "environment:\n  START: mysql -pplanted",
        "environment:\n  DB_PASSWORD: $planted",
        "healthcheck: {test: [CMD, redis-cli, -a, planted, ping]}",
    ],
)
def test_a_password_is_masked_whole(repo, settings):
    assert "planted" not in shown(repo, settings)


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p /data && ssh -p 2222 db",
        "python3 -m http.server 8000",
        "dockerd -H tcp://0.0.0.0:2375 --tls=false",
        '["redis-cli", "-a", "${CACHE}", "ping"]',
        'sh -c "mysql -p$$ROOT"',
    ],
)
def test_a_command_with_no_secret_stays_readable(repo, command):
    assert f"entrypoint: {command}" in shown(repo, f"entrypoint: {command}")


def test_a_service_that_is_named_like_a_command_stays_readable(repo):
    repo({"compose.yaml": "services:\n  test:\n    image: node:22-alpine\n"})
    assert analyzer.scan().excerpt(Span("compose.yaml", 3)) == "    image: node:22-alpine"


def test_names_and_references_stay_readable(repo):
    text = shown(repo, "env_file: app.env\nenvironment:\n  A_TOKEN: ${A_TOKEN}", {"app.env": f"B_TOKEN={SECRET}\n"})
    assert "env_file: app.env" in text
    assert "A_TOKEN: ${A_TOKEN}" in text
    assert "B_TOKEN=***" in text


def test_a_password_that_is_also_a_name_is_masked_only_where_it_is_the_password(repo):
    text = shown(repo, "environment:\n  DB_PASSWORD: sandbox")
    assert "  sandbox:" in text
    assert "DB_PASSWORD: ***" in text
