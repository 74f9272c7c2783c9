"""What the sandboxes of one template have of each other."""

import pytest

from tests.support.pairs import GROUP, SANDBOX, compose, egress, hcl, kube, scan

EXTENSIONS = "extensions.agents.x-k8s.io/v1alpha1"
MOUNTING = "image: alpine, volumeMounts: [{name: work, mountPath: /work«%s¦%s»}]"
CLAIM = "volumes: [{name: work, persistentVolumeClaim: {claimName: work}}]"


def replicated(container="image: alpine", spec="", count="3", kind="Deployment", more=""):
    template = f"{{metadata: {{labels: {{app: agent}}}}, spec: {{containers: [{{name: main, {container}}}], {spec}}}}}"
    body = f"spec: {{replicas: {count}, template: {template}, {more}}}"
    return kube(kind, "agent", body, "apps/v1", "{sandpath-zone: sandbox}")


def template(container="image: alpine", more=""):
    body = f"spec: {{podTemplate: {{spec: {{containers: [{{name: main, {container}}}]}}}}, {more}}}"
    return kube("SandboxTemplate", "agent", body, EXTENSIONS)


def offline(settings, rest=""):
    return {"compose.yaml": f"services:\n  sandbox: {{image: alpine, network_mode: none, {settings}}}\n{rest}\n"}


def group(ingress="«true¦false»"):
    return hcl(
        'aws_vpc.main: cidr_block = "10.0.0.0/16"',
        'aws_subnet.main: vpc_id = aws_vpc.main.id; cidr_block = "10.0.1.0/24"',
        "aws_security_group.agent: vpc_id = aws_vpc.main.id;"
        f'ingress {{ protocol = "tcp"; from_port = 22; to_port = 22; self = {ingress}; }};'
        'egress { protocol = "-1"; from_port = 0; to_port = 0; cidr_blocks = ["10.0.0.0/16"]; }',
    )


def tasks(container=""):
    return hcl(
        f'aws_ecs_task_definition.agent: network_mode = "awsvpc"; tags = {SANDBOX};'
        'container_definitions = jsonencode([{ name = "agent", portMappings = [{ containerPort = '
        f"22 }}], {container} }}])",
        "aws_ecs_service.agent: task_definition = aws_ecs_task_definition.agent.arn; desired_count = 4; "
        'launch_type = "FARGATE";'
        "network_configuration { subnets = [aws_subnet.main.id]; security_groups = [aws_security_group.agent.id]; }",
    )


PLACED = f"vpc_security_group_ids = [aws_security_group.agent.id]; tags = {SANDBOX}"
ROUTE, KEY, VOLUME = "connect to", "shares a credential", "shares writable storage"
CASES = {
    "Compose, a network": (compose(sandbox="deploy: {replicas: «3¦1»}"), ROUTE),
    "Compose, a volume": (offline("scale: 2, volumes: ['work:/work«¦:ro»']", "volumes: {work: }"), VOLUME),
    "Compose, an anonymous volume": (offline("scale: 2, volumes: ['«./work:¦»/work']"), VOLUME),
    "Compose, a key": (offline("scale: 2, environment: {«SEARCH_API_KEY: k-7c1e9a40b2¦LEVEL: info»}"), KEY),
    "Kubernetes, no policy": ({"all.yaml": replicated() + f"«¦{egress()}»"}, ROUTE),
    "Kubernetes, a policy for its namespace": ({"all.yaml": replicated() + egress("«agents¦docs»")}, ROUTE),
    "Kubernetes, an autoscaler": (
        {
            "all.yaml": replicated(count="1")
            + kube(
                "HorizontalPodAutoscaler",
                "it",
                "spec: {maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: «agent¦web»}}",
                "autoscaling/v2",
            )
        },
        ROUTE,
    ),
    "Kubernetes, an unmanaged template": ({"all.yaml": template(more="«networkPolicyManagement: Unmanaged¦»")}, ROUTE),
    "Kubernetes, a template's Secret": (
        {"all.yaml": template("image: alpine«, envFrom: [{secretRef: {name: keys}}]¦»")},
        KEY,
    ),
    "Kubernetes, a claim": ({"all.yaml": replicated(MOUNTING % ("", ", readOnly: true"), CLAIM) + egress()}, VOLUME),
    "Kubernetes, a folder for each pod": (
        {"all.yaml": replicated(MOUNTING % ("", ", subPathExpr: $(POD)"), CLAIM) + egress()},
        VOLUME,
    ),
    "Kubernetes, a claim for each pod": (
        {
            "all.yaml": replicated(
                MOUNTING % ("", ""),
                f"«{CLAIM}¦»",
                kind="StatefulSet",
                more="«¦volumeClaimTemplates: [{metadata: {name: work}}]»",
            )
            + egress()
        },
        VOLUME,
    ),
    "AWS, a count": (group() + hcl(f"aws_instance.agent: count = 3; subnet_id = aws_subnet.main.id; {PLACED}"), ROUTE),
    "AWS, a scaling group": (
        group()
        + hcl(
            f"aws_launch_template.agent: {PLACED}",
            "aws_autoscaling_group.agent: max_size = 9; vpc_zone_identifier = [aws_subnet.main.id]; "
            "launch_template { id = aws_launch_template.agent.id; }",
        ),
        ROUTE,
    ),
    "AWS, a service": (group() + tasks(), ROUTE),
    "AWS, a service's secret": (
        group("false")
        + tasks('«secrets = [{ name = "KEY", valueFrom = aws_secretsmanager_secret.it.arn }]¦»')
        + hcl('aws_secretsmanager_secret.it: name = "search"'),
        KEY,
    ),
    "Google, a count": (
        hcl(
            'google_compute_network.main: name = "main"',
            'google_compute_subnetwork.main: network = google_compute_network.main.id; ip_cidr_range = "10.0.0.0/24"',
            "google_compute_firewall.inside: network = google_compute_network.main.id; "
            'source_ranges = ["10.«0¦9».0.0/16"]; allow { protocol = "tcp"; }',
            f"google_compute_instance.agent: count = 2; labels = {SANDBOX}; "
            "network_interface { subnetwork = google_compute_subnetwork.main.id; }",
        ),
        ROUTE,
    ),
    "Azure, a scale set": (
        hcl(
            f'azurerm_virtual_network.main: name = "main"; {GROUP}; address_space = ["10.0.0.0/16"]',
            'azurerm_subnet.main: name = "main"; virtual_network_name = azurerm_virtual_network.main.name; '
            'address_prefixes = ["10.0.1.0/24"]',
            f'azurerm_linux_virtual_machine_scale_set.agent: name = "agent"; instances = «5¦1»; tags = {SANDBOX};'
            "network_interface { ip_configuration { subnet_id = azurerm_subnet.main.id; }; }",
        ),
        ROUTE,
    ),
}


def shared(repo, files, side):
    return [finding for finding in scan(repo, files, side).findings if finding.rule.id == "tenant-to-tenant"]


@pytest.mark.parametrize("case", CASES)
def test_what_tenants_share_is_medium(repo, case):
    files, said = CASES[case]
    assert {(str(finding.severity), said in finding.message) for finding in shared(repo, files, 1)} == {
        ("medium", True)
    }
    assert [finding.message for finding in shared(repo, files, 2)] == []
