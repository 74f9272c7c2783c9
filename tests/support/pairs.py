"""Twins in one text, in which `«leaky¦sealed»` marks what differs, and the pieces that they share."""

import re

import analyzer

SANDBOX, PRODUCTION, NEITHER = (f'{{ sandpath-zone = "{zone}" }}' for zone in ("sandbox", "production", "none"))
DIGEST = "@sha256:" + "5e" * 32


def hcl(*blocks):
    """A block is `TYPE.NAME: BODY` or `data.TYPE.NAME: BODY`, or is spelt out. A `;` ends a line."""
    spelt = []
    for block in blocks:
        if found := re.fullmatch(r"(data\.)?(\w+)\.(\w+):(.*)", block, re.DOTALL):
            block = f'{"data" if found[1] else "resource"} "{found[2]}" "{found[3]}" {{;{found[4]};}}'
        spelt.append(re.sub(r"(?<=[;{])( *\w+ \{) ", r"\1;", block).replace(";", "\n"))
    return "\n".join(spelt) + "\n"


def scan(repo, files, side):
    files = {"main.tf": files} if isinstance(files, str) else files
    repo({name: re.sub("«(.*?)¦(.*?)»", rf"\{side}", text, flags=re.DOTALL) for name, text in files.items()})
    result = analyzer.scan()
    assert result.sandboxes
    assert not result.unread(), result.diagnostics
    return result


def check(repo, files, rule, target, least=analyzer.Severity.HIGH):
    """The leaky side gives the rule on the target. The sealed side gives nothing high, and nothing on the target."""
    leaky = [each for each in scan(repo, files, 1).findings if each.severity >= least]
    assert rule in {each.rule.id for each in leaky if _leads_to(each, target)}, [each.message for each in leaky]
    sealed = [each for each in scan(repo, files, 2).findings if each.severity >= min(least, analyzer.Severity.MEDIUM)]
    alarms = [each for each in sealed if each.severity >= analyzer.Severity.HIGH or _leads_to(each, target)]
    assert [each.message for each in alarms] == []


def _leads_to(finding, target):
    return any(target in (path.target.id, *path.target.names) for path in finding.paths)


def trusting(service):
    principal = f'Principal = {{ Service = "{service}.amazonaws.com" }}'
    return (
        'assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", '
        f"{principal} }}] }})"
    )


AWS = hcl(
    'provider "aws" {; region = "eu-west-1"; allowed_account_ids = ["111122223333"]; }',
    f'aws_iam_role.agent: name = "agent"; {trusting("lambda")}',
)


def function(more=""):
    return hcl(
        f'aws_lambda_function.agent: function_name = "agent"; role = aws_iam_role.agent.arn; tags = {SANDBOX}; {more}'
    )


def may(action, resource):
    statement = f'{{ Effect = "Allow", Action = "{action}", Resource = "{resource}" }}'
    return hcl(
        f"aws_iam_role_policy.agent: role = aws_iam_role.agent.id; policy = jsonencode({{ Statement = [{statement}] }})"
    )


def aws(action, resource, *blocks):
    """A sandbox whose role has one grant."""
    return AWS + function() + may(action, resource) + hcl(*blocks)


def gcp(*blocks, container=""):
    return hcl(
        'provider "google" {; project = "acme"; region = "europe-west1"; }',
        'google_service_account.agent: account_id = "agent"',
        'google_service_account.app: account_id = "app"',
        f'google_cloud_run_v2_job.agent: name = "agent"; labels = {SANDBOX}; template {{ template {{;'
        'service_account = google_service_account.agent.email; containers { image = "python"; '
        f"{container}; }}; }}; }}",
        *blocks,
    )


MEMBER = 'member = "serviceAccount:${google_service_account.agent.email}"'
GROUP = 'resource_group_name = "main"; location = "westeurope"'


def azure(*blocks, container=""):
    return hcl(
        'provider "azurerm" {; subscription_id = "00000000-1111-2222-3333-444444444444"; features {}; }',
        f'azurerm_user_assigned_identity.agent: name = "agent"; {GROUP}',
        f'azurerm_container_group.agent: name = "agent"; {GROUP}; tags = {SANDBOX};'
        'identity { type = "UserAssigned"; identity_ids = [azurerm_user_assigned_identity.agent.id]; };'
        f'container {{ name = "agent"; image = "python"; {container}; }}',
        *blocks,
    )


def assigned(role, scope, to="azurerm_user_assigned_identity.agent.principal_id"):
    return f'azurerm_role_assignment.it: role_definition_name = "{role}"; scope = {scope}; principal_id = {to}'


def kube(kind, name, body="", api="v1", labels="{}"):
    namespace, _, name = name.rpartition("/")
    metadata = f"{{name: {name}, namespace: {namespace or 'agents'}, labels: {labels}}}"
    return f"---\napiVersion: {api}\nkind: {kind}\nmetadata: {metadata}\n{body}\n"


def pod(name, container="image: alpine", spec="", zone="sandbox"):
    labels = f"{{sandpath-zone: {zone}, app: {name.rpartition('/')[2]}}}"
    return kube("Pod", name, f"spec: {{containers: [{{name: main, {container}}}], {spec}}}", labels=labels)


def service(name, port):
    return kube("Service", name, f"spec: {{selector: {{app: {name.rpartition('/')[2]}}}, ports: [{{port: {port}}}]}}")


def egress(to=None):
    """The sandboxes' namespace may connect to this one alone."""
    rule = f"{{to: [{{namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {to}}}}}}}]}}" if to else ""
    spec = f"spec: {{podSelector: {{}}, policyTypes: [Egress], egress: [{rule}]}}"
    return kube("NetworkPolicy", "egress", spec, "networking.k8s.io/v1")


def compose(*services, sandbox="", rest=""):
    """The sandbox is on the internal network `cell`."""
    lines = "".join(f"  {each}\n" for each in (f"sandbox: {{image: alpine, networks: [cell], {sandbox}}}", *services))
    return {"compose.yaml": f"services:\n{lines}networks: {{cell: {{internal: true}}}}\n{rest}\n"}


LIVE, SPARE = (f"labels: {{sandpath-zone: {zone}}}" for zone in ("production", "none"))
