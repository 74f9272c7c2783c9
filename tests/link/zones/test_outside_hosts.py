import pytest

import analyzer
from analyzer.report import json_report
from tests.support.scans import DB, findings, gains, project

PASSWORD = "made-up-Pw-4be1"


def holding(repo, environment, **others):
    repo({"compose.yaml": project({"sandbox": {"environment": environment}, **others})})


def hosts(**options):
    return {(rule, severity, target) for rule, severity, target in findings(**options) if "." in target}


@pytest.mark.parametrize(
    "environment",
    [
        {"DATABASE_URL": f"postgresql://app:{PASSWORD}@db.prod.shop.example:5432/orders"},
        {"DATABASE_URL": "postgresql://app:${PW}@db.prod.shop.example/orders"},
        {"DATABASE_URL": "postgresql://app:bWFk/ZS11+cA==@db.prod.shop.example/orders"},
        {"DSN": f"host=db.prod.shop.example user=app password={PASSWORD}"},
        {"DB_URL": f"jdbc:postgresql://db.prod.shop.example/orders?user=app&password={PASSWORD}"},
        {"DB_URL": f"jdbc:sqlserver://db.prod.shop.example:1433;user=app;password={PASSWORD}"},
        {"DSN": f"app:{PASSWORD}@tcp(db.prod.shop.example:3306)/orders"},
        {"DB_HOST": "db.prod.shop.example", "DB_PASSWORD": PASSWORD},
    ],
)
def test_a_password_for_a_production_host_is_a_finding(repo, environment):
    holding(repo, environment)
    assert hosts() == {("shared-secret", "high", "db.prod.shop.example")}
    assert PASSWORD not in json_report.render_scan(analyzer.scan())


@pytest.mark.parametrize(
    "url",
    [
        f"postgresql://app:{PASSWORD}@db.staging.shop.example/orders",
        f"postgresql://app:{PASSWORD}@db.non-prod.shop.example/orders",
        f"postgresql://app:{PASSWORD}@products.shop.example/orders",
        f"postgresql://app:{PASSWORD}@localhost/prod",
        "https://docs.prod.shop.example/",
        "https://mail.shop.example:8443/to/ops@lists.prod.shop.example",
    ],
)
def test_another_host_or_a_bare_address_is_none(repo, url):
    holding(repo, {"DATABASE_URL": url})
    assert hosts() == set()
    assert set(gains()) <= {"internet", "metadata", "host"}


def test_a_password_with_a_slash_is_shared_and_masked_like_any_other(repo):
    password = "bWFk/ZS11+cA=="
    db = DB | {"environment": {"POSTGRES_PASSWORD": password}}
    holding(repo, {"DATABASE_URL": f"postgresql://app:{password}@db/orders"}, db=db)
    assert gains()["db"] == "write"
    assert not any(piece in json_report.render_scan(analyzer.scan()) for piece in password.split("/"))
    holding(repo, {"DATABASE_URL": "postgresql://app:b3Ro/ZXI9+cQ==@db/orders"}, db=db)
    assert gains()["db"] != "write"


def test_a_declared_service_is_no_outside_host(repo):
    holding(repo, {"DATABASE_URL": f"postgresql://app:{PASSWORD}@prod-db/orders"}, **{"prod-db": DB})
    assert [node.kind for node in analyzer.scan().production] == ["workload"]


def test_a_piece_of_a_password_is_not_taken_for_a_host(repo):
    holding(repo, {"DATABASE_URL": "postgresql://app:x@prod.k3y9@db.shop.example/orders", "TOKEN": "prod.k3y9"})
    assert not any("k3y9" in node.id for node in analyzer.scan().nodes)


def test_a_host_can_be_declared_and_asked_for(repo):
    holding(repo, {"DB_URL": f"mysql://app:{PASSWORD}@db.corp.example/a", "API_URL": "https://api.corp.example"})
    assert gains(targets="host:api.*") == {"api.corp.example": "reach?"}
    assert hosts(production="host:*.corp.example") == {
        ("shared-secret", "high", "db.corp.example"),
        ("network-path", "medium", "api.corp.example"),
    }
    assert hosts(production="host:*.unused.example") == hosts(production="*") == set()


def test_a_host_that_is_not_there_is_no_sandbox(repo):
    holding(repo, {})
    with pytest.raises(analyzer.UsageError, match="matches nothing"):
        analyzer.scan(sandboxes="host:x.example")
