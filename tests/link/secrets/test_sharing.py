import base64

import pytest

import analyzer
from tests.support.scans import DB, INTERNAL, blind_spots, findings, gains, project

PASSWORD = DB["environment"]["POSTGRES_PASSWORD"]
CUT_OFF = {"network_mode": "none"}


def sharing(repo, sandbox, app, files=None, **sections):
    repo({"compose.yaml": project({"sandbox": {**CUT_OFF, **sandbox}, "app": app}, **sections), **(files or {})})
    return gains("secret").get("app")


@pytest.mark.parametrize(
    "settings",
    [
        {"environment": {"PGPASSWORD": PASSWORD}},
        {"environment": {"ANYTHING": PASSWORD}},
        {"environment": {"URL": f"postgres://app:{PASSWORD}@db/orders"}},
        {"environment": {"URL": "postgres://app:orders%2Dpw%2D93ab@db/orders"}},
        {"environment": {"CONFIG": f'{{"db": {{"password": "{PASSWORD}"}}}}'}},
        {"environment": {"BLOB": base64.b64encode(f"app:{PASSWORD}".encode()).decode()}},
        {"command": ["run", "--db-password", PASSWORD]},
        {"command": f"mysql -uroot -p{PASSWORD}"},
        {"healthcheck": {"test": f"check {PASSWORD}"}},
    ],
)
def test_a_value_is_found_wherever_it_stands(repo, settings):
    assert sharing(repo, settings, DB) == "credential"


@pytest.mark.parametrize(
    ("sandbox", "app", "expected"),
    [
        ({"KEY_A": "${STRIPE_KEY}"}, {"STRIPE_API_KEY": "${STRIPE_KEY}"}, "credential"),
        ({"API_TOKEN": None}, {"API_TOKEN": None}, "credential"),
        ({"API_TOKEN": "${API_TOKEN:-}"}, {"API_TOKEN": "${API_TOKEN:-}"}, "credential"),
        ({"X": "${Y}"}, {"API_TOKEN": "${Y}"}, "credential"),
        ({"DATABASE_URL": None}, {"DATABASE_URL": None}, "credential?"),
        ({"DB_PASSWORD": "postgres"}, {"DB_PASSWORD": "postgres"}, "credential"),
        ({"API_TOKEN": "${ONE}"}, {"API_TOKEN": "${OTHER}"}, None),
        ({"API_TOKEN": "${ONE}"}, {"API_TOKEN": "a-known-value-1"}, None),
        ({"API_TOKEN": ""}, {"API_TOKEN": ""}, None),
        ({"DB_USER": "postgres", "IMAGE": "postgres"}, {"DB_PASSWORD": "postgres"}, None),
        ({"NO_PROXY": "orders-db,x", "DB_HOST": "orders-db"}, {"DB_PASSWORD": "orders-db"}, None),
        ({"X": "orders-pw-93ab-2"}, {"DB_PASSWORD": PASSWORD}, None),
    ],
)
def test_matching_by_origin_and_by_value(repo, sandbox, app, expected):
    assert sharing(repo, {"environment": sandbox}, {"environment": app}) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JWT_PUBLIC_KEY", "abcdefgh12345678"),
        ("AWS_ACCESS_KEY_ID", "abcdefgh12345678"),
        ("DB_PASSWORD_FILE", "/run/secrets/db"),
        ("DB_PASSWORD", "/run/secrets/db"),
        ("MAX_TOKENS", "4096"),
        ("TOKEN_TTL_SECONDS", "${TTL}"),
        ("ALLOW_EMPTY_PASSWORD", "yes"),
        ("CACHE_KEY", "abcdefgh12345678"),
        ("TZ", "${TZ}"),
    ],
)
def test_plain_settings_are_no_secrets(repo, name, value):
    assert sharing(repo, {"environment": {name: value}}, {"environment": {name: value}}) is None


def test_our_own_environment_is_never_read(repo, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", PASSWORD)
    assert sharing(repo, {"environment": {"DB_PASSWORD": "${FROM_SHELL}"}}, DB) is None


def test_the_blanks_of_an_example_file_are_not_equal(repo):
    sandbox, app = ({"environment": {"API_KEY": f"${{{name}}}"}} for name in ("A_KEY", "B_KEY"))
    files = {".env.example": "A_KEY=changeme\nB_KEY=changeme\n"}
    assert sharing(repo, sandbox, app, files) is None
    assert sharing(repo, sandbox, sandbox, files) == "credential"
    assert sharing(repo, sandbox, app, {".env": files[".env.example"]}) == "credential"


@pytest.mark.parametrize("app", [{"env_file": ".env"}, {"environment": {"DB_PASSWORD": "${DB_PASSWORD}"}}])
def test_an_env_file_that_is_not_here_may_hold_anything(repo, app):
    assert sharing(repo, {"env_file": ".env"}, app) == "credential?"
    assert any("`.env`, which is not here" in message for message in blind_spots(analyzer.scan()))


def test_a_secret_file_that_is_not_here_equals_itself(repo):
    secrets = {"a": {"file": "key.txt"}, "b": {"file": "./key.txt"}, "c": {"file": "other.txt"}}
    assert sharing(repo, {"secrets": ["a"]}, {"secrets": ["b"]}, secrets=secrets) == "credential"
    assert sharing(repo, {"secrets": ["a"]}, {"secrets": ["c"]}, secrets=secrets) is None


@pytest.mark.parametrize(("password", "expected"), [(PASSWORD, "credential"), ("postgres", None), ("${PW}", None)])
def test_only_a_distinctive_value_joins_unrelated_projects(repo, password, expected):
    holder = {"environment": {"DB_PASSWORD": password}}
    repo({"a/compose.yaml": project({"sandbox": holder}), "b/compose.yaml": project({"app": holder})})
    assert gains("secret").get("app") == expected


@pytest.mark.parametrize(("variable", "expected"), [("POSTGRES_PASSWORD", "write"), ("SMTP_PASSWORD", "credential")])
def test_a_route_and_the_stores_own_password_give_its_data(repo, variable, expected):
    holder = {"environment": {variable: PASSWORD}}
    repo({"compose.yaml": project({"sandbox": holder, "db": {"image": "postgres", **holder}})})
    assert (gains("secret")["db"], gains("network")["db"]) == (expected, "reach")


@pytest.mark.parametrize(
    ("key", "sandbox_has", "app_has", "expected"),
    [
        ("SANDBOX_API_KEY", {}, {"CODE_URL": "http://sandbox:80"}, set()),
        ("SANDBOX_API_KEY", {}, {}, {"high"}),
        ("API_KEY", {}, {"CODE_URL": "http://sandbox:80"}, {"high"}),
        ("SANDBOX_STRIPE_KEY", {}, {"CODE_URL": "http://sandbox:80"}, {"high"}),
        ("RUNNER_TOKEN", {"TASK_BROKER_URI": "http://app:5679"}, {}, {"low"}),
    ],
)
def test_the_keys_of_the_sandboxs_own_channel(repo, key, sandbox_has, app_has, expected):
    shared = {key: "channel-key-77f0"}
    services = {"sandbox": {"environment": shared | sandbox_has}, "app": {"environment": shared | app_has}}
    repo({"compose.yaml": project(services, networks={"default": INTERNAL})})
    assert {severity for rule, severity, _ in findings() if rule == "shared-secret"} == expected


def test_a_channel_key_that_has_a_second_use_is_a_leak(repo):
    app = {"CODE_URL": "http://sandbox:80", "CODE_EXECUTION_API_KEY": "${MAIN}", "SECRET_KEY": "${MAIN}"}
    assert sharing(repo, {"environment": {"API_KEY": "${MAIN}"}}, {"environment": app}) == "credential"
    del app["SECRET_KEY"]
    assert sharing(repo, {"environment": {"API_KEY": "${MAIN}"}}, {"environment": app}) is None


def test_a_private_key_that_both_mount(repo):
    key = "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIG5vdCBhIHJlYWwga2V5\n-----END PRIVATE KEY-----\n"
    holder = {"volumes": ["./signer:/signer:ro"]}
    assert sharing(repo, holder, holder, {"signer": key}) == "credential"


@pytest.mark.parametrize(("name", "leaks"), [("PROD_DATABASE_URL", True), ("DATABASE_URL", False)])
def test_a_secret_that_is_named_for_production_needs_no_other_holder(repo, name, leaks):
    repo({"compose.yaml": project({"sandbox": {**CUT_OFF, "environment": {name: f"postgres://a:{PASSWORD}@far/x"}}})})
    assert findings() == ({("shared-secret", "high", name)} if leaks else set())


def test_a_secret_in_a_path_stays_out_of_names(repo):
    repo(
        {"compose.yaml": project({"sandbox": {"volumes": ["./${DB_PASSWORD}:/x"]}}), ".env": f"DB_PASSWORD={PASSWORD}"}
    )
    assert gains("mount") == {"./${DB_PASSWORD}": "write"}
