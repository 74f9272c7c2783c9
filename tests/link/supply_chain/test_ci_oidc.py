"""Trust in the tokens of GitHub and GitLab, in each cloud."""

import pytest

from tests.support.pairs import AWS, GROUP, PRODUCTION, assigned, check, hcl, kube, may, scan

GITHUB, GITLAB = "token.actions.githubusercontent.com", "gitlab.com"
MAIN = "repo:acme/site:ref:refs/heads/main"


def agent(variables):
    return f"services:\n  sandbox: {{image: alpine, environment: {{{variables}}}}}\n"


SANDBOXES = {
    "anyone": agent(""),
    "pusher": agent("GITHUB_TOKEN: '${AGENT_TOKEN}', GITHUB_REPOSITORY: acme/site"),
    "cloner": agent("GH_TOKEN: '${AGENT_TOKEN}', CLONE: 'https://github.com/acme/docs.git'"),
    "scripted runner": "services:\n  sandbox: {image: ubuntu, "
    "command: './config.sh --url https://github.com/acme/docs'}\n",
    "GitLab pusher": agent("GITLAB_TOKEN: '${AGENT_TOKEN}', CI_PROJECT_PATH: acme/site"),
    "runner": kube(
        "AutoscalingRunnerSet",
        "runners",
        "spec: {githubConfigUrl: 'https://github.com/acme/playground', template: {spec: {containers: "
        "[{name: runner, image: actions-runner}]}}}",
        "actions.github.com/v1alpha1",
    ),
}


def role(issuer, condition):
    principal = "Principal = { Federated = aws_iam_openid_connect_provider.ci.arn }"
    trust = (
        f'{{ Effect = "Allow", Action = "sts:AssumeRoleWithWebIdentity", {principal}, Condition = {{ {condition} }} }}'
    )
    return (
        AWS
        + may("s3:GetObject", "${aws_s3_bucket.site.arn}/*").replace("role.agent", "role.deploy")
        + hcl(
            f'aws_iam_openid_connect_provider.ci: url = "https://{issuer}"',
            f'aws_iam_role.deploy: name = "deploy"; assume_role_policy = jsonencode({{ Statement = [{trust}] }})',
            f'aws_s3_bucket.site: bucket = "site"; tags = {PRODUCTION}',
        )
    )


def like(issuer, subject):
    return role(issuer, f'StringLike = {{ "{issuer}:sub" = "{subject}" }}')


def pool(issuer, member, condition="null", direct=False):
    member = f'member = "{member}"'.replace("POOL", "iam.googleapis.com/${google_iam_workload_identity_pool.ci.name}")
    reader = member if direct else 'member = "serviceAccount:${google_service_account.deploy.email}"'
    return hcl(
        'provider "google" {; project = "acme"; }',
        'google_iam_workload_identity_pool.ci: workload_identity_pool_id = "ci"',
        "google_iam_workload_identity_pool_provider.ci: workload_identity_pool_id = "
        "google_iam_workload_identity_pool.ci.workload_identity_pool_id;"
        f'attribute_condition = {condition}; oidc {{ issuer_uri = "https://{issuer}"; }}',
        'google_service_account.deploy: account_id = "deploy"',
        ""
        if direct
        else "google_service_account_iam_member.ci: service_account_id = google_service_account.deploy.name; "
        f'role = "roles/iam.workloadIdentityUser"; {member}',
        f'google_storage_bucket.site: name = "site"; labels = {PRODUCTION}',
        "google_storage_bucket_iam_member.it: bucket = google_storage_bucket.site.name; "
        f'role = "roles/storage.objectViewer"; {reader}',
    )


def entra(principal, *blocks):
    return hcl(
        f'azurerm_storage_account.site: name = "site"; {GROUP}; tags = {PRODUCTION}',
        assigned("Storage Blob Data Reader", "azurerm_storage_account.site.id", principal),
        *blocks,
    )


def application(issuer, subject):
    return entra(
        "azuread_service_principal.deploy.object_id",
        'azuread_application.deploy: display_name = "deploy"',
        "azuread_service_principal.deploy: client_id = azuread_application.deploy.client_id",
        "azuread_application_flexible_federated_identity_credential.ci: application_id = "
        f'azuread_application.deploy.id; issuer = "https://{issuer}";'
        f"claims_matching_expression = \"claims['sub'] matches '{subject}'\"",
    )


BRANCHES = "project_path:acme/site:ref_type:branch:ref:«*¦main»"
OWNER = "\"assertion.repository_owner == 'acme'\""
CASES = {
    "AWS, no subject": (
        "anyone",
        role(GITHUB, f'StringEquals = {{ "{GITHUB}:aud" = "sts.amazonaws.com"«¦, "{GITHUB}:sub" = "{MAIN}"» }}'),
    ),
    "AWS, an owner's prefix": ("anyone", like(GITHUB, "repo:acme«¦/»*")),
    "AWS, any branch": ("pusher", like(GITHUB, f"«repo:acme/site:*¦{MAIN}»")),
    "AWS, an environment": ("pusher", like(GITHUB, "repo:acme/site:«*¦environment:live»")),
    "AWS, a runner by its script": ("scripted runner", like(GITHUB, "repo:acme/«*¦site:*»")),
    "AWS, a token and a whole owner": ("cloner", like(GITHUB, f"«repo:acme/*¦{MAIN}»")),
    "AWS, a runner": ("runner", like(GITHUB, "repo:acme/«*¦site:*»")),
    "AWS, a star that is no wildcard": (
        "runner",
        role(GITHUB, f'String«Like¦Equals» = {{ "{GITHUB}:sub" = "repo:acme/*" }}'),
    ),
    "AWS, GitLab": ("GitLab pusher", like(GITLAB, BRANCHES)),
    "Google, a whole pool": ("anyone", pool(GITHUB, "principalSet://POOL/*", f"«null¦{OWNER}»")),
    "Google, an owner": (
        "runner",
        pool(GITHUB, "principalSet://POOL/attribute.«repository_owner/acme¦repository/acme/site»", OWNER),
    ),
    "Google, a subject": (
        "pusher",
        pool(GITHUB, f"«principalSet://POOL/attribute.repository/acme/site¦principal://POOL/subject/{MAIN}»", OWNER),
    ),
    "Google, a grant to the pool itself": (
        "runner",
        pool(GITHUB, "principalSet://POOL/attribute.«repository_owner/acme¦repository/acme/site»", OWNER, direct=True),
    ),
    "Google, GitLab": (
        "GitLab pusher",
        pool(GITLAB, "principalSet://POOL/attribute.project_path/acme/site", "«null¦\"assertion.ref == 'main'\"»"),
    ),
    "Azure, pull requests": (
        "pusher",
        entra(
            "azurerm_user_assigned_identity.deploy.principal_id",
            f'azurerm_user_assigned_identity.deploy: name = "deploy"; {GROUP}',
            "azurerm_federated_identity_credential.ci: parent_id = azurerm_user_assigned_identity.deploy.id; "
            f'issuer = "https://{GITHUB}"; subject = "«repo:acme/site:pull_request¦{MAIN}»"',
        ),
    ),
    "Azure, an expression": ("runner", application(GITHUB, f"«repo:acme/*¦{MAIN}»")),
    "Azure, GitLab": ("GitLab pusher", application(GITLAB, BRANCHES)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_wide_trust_lets_the_sandbox_become_the_identity(repo, case):
    sandbox, terraform = CASES[case]
    name = "runners.yaml" if sandbox == "runner" else "compose.yaml"
    check(repo, {name: SANDBOXES[sandbox], "infra/main.tf": terraform}, "wide-oidc-trust", "site")


@pytest.mark.parametrize(("sandbox", "notes"), [("anyone", 1), ("pusher", 0)])
def test_a_wide_trust_that_no_sandbox_can_use_is_a_note(repo, sandbox, notes):
    terraform = role(GITHUB, f'StringLike = {{ "{GITHUB}:sub" = "repo:acme/site:*" }}')
    result = scan(repo, {"compose.yaml": SANDBOXES[sandbox], "infra/main.tf": terraform}, 1)
    assert sum("more than one branch" in diagnostic.message for diagnostic in result.diagnostics) == notes
    assert any(finding.rule.id == "wide-oidc-trust" for finding in result.findings) != bool(notes)


def exactly(subject):
    return role(GITHUB, f'StringEquals = {{ "{GITHUB}:sub" = "{subject}" }}')


@pytest.mark.parametrize(
    ("sandbox", "terraform", "possible"),
    [
        ("pusher", like(GITHUB, "${var.x}"), True),
        ("pusher", like(GITHUB, "repo:acme/site:ref:refs/heads/${var.x}"), True),
        ("pusher", exactly("repo:acme/site:${var.x}"), True),
        ("pusher", application(GITHUB, "${var.x}"), True),
        ("pusher", pool(GITHUB, "principal://POOL/subject/${var.x}", OWNER), True),
        ("pusher", exactly("repo:acme/site:environment:${var.x}"), False),
        ("pusher", like(GITHUB, "repo:${var.x}:ref:refs/heads/main"), True),
        ("pusher", like(GITHUB, "repo:acme/${var.x}:ref:refs/heads/main"), True),
        ("pusher", exactly("repo:${var.x}:ref:refs/heads/main"), False),
        ("scripted runner", like(GITHUB, "repo:acme/site:${var.x}"), False),
        ("anyone", like(GITHUB, "${var.x}"), False),
    ],
    ids=range(11),
)
def test_an_unknown_subject_may_be_wide(repo, sandbox, terraform, possible):
    result = scan(repo, {"compose.yaml": SANDBOXES[sandbox], "infra/main.tf": terraform + '\nvariable "x" {}\n'}, 1)
    paths = [path for finding in result.findings if finding.rule.id == "wide-oidc-trust" for path in finding.paths]
    assert {path.certain for path in paths} == ({False} if possible else set())
    assert not any("more than one branch" in diagnostic.message for diagnostic in result.diagnostics)


OFFLINE = "services:\n  sandbox: {image: alpine, network_mode: none}\n"
PROXIED = (
    "services:\n  sandbox: {image: alpine, networks: [jail]}\n  squid: {image: ubuntu/squid, networks: [jail, out]}\n"
    "networks: {jail: {internal: true}, out: {}}\n"
)


@pytest.mark.parametrize(
    ("sandbox", "terraform", "blind"),
    [
        (agent(""), like(GITHUB, "${var.x}"), True),
        (agent(""), like(GITHUB, "repo:${var.x}:*"), True),
        (agent(""), like(GITHUB, "repo:${var.x}:ref:refs/heads/main"), True),
        (agent(""), application(GITHUB, "repo:${var.x}:*"), True),
        (PROXIED, like(GITHUB, "${var.x}"), True),
        (OFFLINE, like(GITHUB, "${var.x}"), False),
        (agent(""), like(GITHUB, "repo:acme/${var.x}:*"), False),
        (agent(""), exactly("${var.x}"), False),
    ],
    ids=range(8),
)
def test_an_unknown_owner_is_a_blind_spot_for_a_sandbox_that_is_online(repo, sandbox, terraform, blind):
    result = scan(repo, {"compose.yaml": sandbox, "infra/main.tf": terraform + '\nvariable "x" {}\n'}, 1)
    assert [diagnostic.span.file for diagnostic in result.diagnostics if diagnostic.code == "unknown-value"] == [
        "infra/main.tf"
    ] * blind
    assert not any(finding.rule.id == "wide-oidc-trust" for finding in result.findings)
