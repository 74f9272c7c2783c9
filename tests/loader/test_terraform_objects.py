"""Kubernetes and Docker objects that Terraform declares mean what they mean in YAML."""

import shutil

import pytest

import analyzer
from tests.support.scans import blind_spots, findings, gains

needs_helm = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not installed")

POD = """
apiVersion: v1
kind: Pod
metadata: {name: sandbox, namespace: agents, labels: {sandpath-zone: sandbox}}
spec: {serviceAccountName: worker, containers: [{name: main, image: alpine}]}
"""
SECRET = """
resource "kubernetes_namespace" "payments" {
  metadata {
    name   = "payments"
    labels = { sandpath-zone = "production" }
  }
}
resource "random_password" "key" { length = 32 }
resource "kubernetes_secret_v1" "key" {
  metadata {
    name      = "gateway"
    namespace = kubernetes_namespace.payments.id
  }
  data = { api_key = random_password.key.result }
}
"""
ROLE = """
resource "kubernetes_role" "reader" {
  metadata {
    name      = "reader"
    namespace = "payments"
  }
  rule {
    api_groups = [""]
    resources  = ["secrets"]
    verbs      = ["get"]
  }
}
"""
BINDING = """
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: payments}
roleRef: {kind: Role, name: reader, apiGroup: rbac.authorization.k8s.io}
subjects:
  - {kind: ServiceAccount, name: worker, namespace: ${namespace}}
"""
BINDINGS = {
    "blocks": """
resource "kubernetes_role_binding_v1" "b" {
  metadata {
    name      = "reader"
    namespace = "payments"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = kubernetes_role.reader.metadata[0].name
  }
  subject {
    kind      = "ServiceAccount"
    name      = "worker"
    namespace = "NAMESPACE"
  }
}""",
    "manifest": """
resource "kubernetes_manifest" "b" {
  manifest = yamldecode(templatefile("${path.module}/rbac/b.yaml", { namespace = "NAMESPACE" }))
}""",
    "kubectl": """
resource "kubectl_manifest" "b" { yaml_body = templatefile("rbac/b.yaml", { namespace = "NAMESPACE" }) }""",
    "path documents": """
data "kubectl_path_documents" "all" {
  pattern = "${path.module}/rbac/*.yaml"
  vars    = { namespace = "NAMESPACE" }
}
resource "kubectl_manifest" "b" {
  for_each  = toset(data.kubectl_path_documents.all.documents)
  yaml_body = each.value
}""",
    "split": """
resource "kubectl_manifest" "b" {
  for_each  = { for at, text in split("---", templatefile("rbac/b.yaml", { namespace = "NAMESPACE" })) : at => text }
  yaml_body = each.value
}""",
    "provider function": """
locals { all = provider::kubernetes::manifest_decode_multi(templatefile("rbac/b.yaml", { namespace = "NAMESPACE" })) }
resource "kubernetes_manifest" "b" {
  count    = length(local.all)
  manifest = local.all[count.index]
}""",
    "file documents": """
data "kubectl_file_documents" "all" { content = templatefile("rbac/b.yaml", { namespace = "NAMESPACE" }) }
resource "kubectl_manifest" "b" {
  for_each  = data.kubectl_file_documents.all.manifests
  yaml_body = each.value
}""",
}


def deployment(name, spec="", container="", zone="sandbox"):
    return f"""
resource "kubernetes_deployment_v1" "{name}" {{
  metadata {{
    name   = "{name}"
    labels = {{ sandpath-zone = "{zone}" }}
  }}
  spec {{
    replicas = "2"
    selector {{
      match_labels = {{ app_name = "{name}" }}
    }}
    template {{
      metadata {{
        labels = {{ app_name = "{name}" }}
      }}
      spec {{
        {spec}
        container {{
          name  = "main"
          image = "alpine"
          {container}
        }}
      }}
    }}
  }}
}}
"""


def policy(meta=""):
    return f"""
resource "kubernetes_network_policy" "deny" {{
  {meta}
  metadata {{ name = "deny" }}
  spec {{
    pod_selector {{}}
    policy_types = ["Ingress", "Egress"]
  }}
}}
"""


@pytest.mark.parametrize("form", BINDINGS)
@pytest.mark.parametrize("namespace", ["agents", "other"])
def test_a_binding_in_terraform_meets_a_pod_in_yaml(repo, form, namespace):
    template = {} if form == "blocks" else {"infra/rbac/b.yaml": BINDING}
    repo({"pod.yaml": POD, "infra/main.tf": SECRET + ROLE + BINDINGS[form].replace("NAMESPACE", namespace), **template})
    assert gains("identity").get("gateway") == ("read" if namespace == "agents" else None)
    assert blind_spots(analyzer.scan()) == []


@pytest.mark.parametrize("form", ["split", "provider function", "path documents"])
def test_each_document_of_a_template_keeps_its_lines(repo, form):
    first = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c-${namespace}}\n---\n"
    main = 'variable "n" {}' + BINDINGS[form].replace('"NAMESPACE"', "var.n")
    repo({"main.tf": main, "rbac/b.yaml": first + POD.lstrip()})
    (sandbox,) = analyzer.scan().sandboxes
    assert (sandbox.span.file, sandbox.span.line) == ("rbac/b.yaml", 6)


def test_objects_keep_their_lines_and_answer_to_their_address(repo):
    main = SECRET + ROLE + BINDINGS["kubectl"].replace("NAMESPACE", "agents")
    repo({"pod.yaml": POD, "main.tf": main, "rbac/b.yaml": BINDING})
    (path,) = analyzer.reach(sources=["sandbox"], targets=["kubernetes_secret_v1.key"]).paths
    assert (path.target.span.file, path.target.span.line) == ("main.tf", 8)
    assert {step.span.file for step in path.steps} >= {"pod.yaml", "main.tf"}


@pytest.mark.parametrize(
    ("spec", "container", "access"),
    [
        ("", "security_context { privileged = true }", "control"),
        ("", 'security_context { privileged = "true" }', "control"),
        ("", "security_context { privileged = var.unknown }", "control?"),
        ("", "security_context { privileged = false }", None),
        (
            'volume {\nname = "r"\nhost_path { path = "/" }\n}',
            'volume_mount {\nname = "r"\nmount_path = "/host"\n}',
            "control",
        ),
    ],
)
def test_blocks_become_the_fields_of_a_pod(repo, spec, container, access):
    repo({"main.tf": 'variable "unknown" {}' + deployment("sandbox", spec, container)})
    assert gains("escape", "kubernetes_deployment_v1.sandbox").get("host") == access


@pytest.mark.parametrize(("meta", "sealed"), [("", True), ("count = 0", False), ("count = var.on ? 1 : 0", False)])
def test_only_a_policy_that_surely_exists_seals(repo, meta, sealed):
    repo({"main.tf": 'variable "on" {}' + deployment("sandbox") + deployment("api", zone="production") + policy(meta)})
    assert ("api" not in gains("network")) is sealed


def test_a_policy_of_one_environment_does_not_seal_another(repo):
    main = 'variable "on" {}' + policy("count = var.on ? 1 : 0")
    pod = POD.replace(", namespace: agents", "")
    repo({"pod.yaml": pod, "main.tf": main, "a.tfvars": "on = true", "b.tfvars": "on = false"})
    assert "internet" in gains("network")
    repo({"b.tfvars": "on = true"})
    assert "internet" not in gains("network")


def test_a_manifest_of_a_block_that_is_off_is_not_deployed(repo):
    deny = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: d, namespace: agents}\n"
    block = 'resource "kubectl_manifest" "d" {\n count = %d\n yaml_body = file("${path.module}/deny.yaml")\n}'
    repo({"pod.yaml": POD, "deny.yaml": deny + "spec: {podSelector: {}, policyTypes: [Egress]}", "main.tf": block % 0})
    assert "internet" in gains("network")
    repo({"main.tf": block % 1})
    assert "internet" not in gains("network")


DATABASE = """
variable "db_password" {}
variable "other_password" {}
resource "aws_db_instance" "orders" {
  identifier = "orders"
  password   = var.db_password
  tags       = { sandpath-zone = "production" }
}
"""


@pytest.mark.parametrize(("variable", "leaks"), [("db_password", True), ("other_password", False)])
def test_an_unknown_password_is_followed_from_a_pod_to_a_database(repo, variable, leaks):
    env = f'env {{\nname = "DB_PASSWORD"\nvalue = var.{variable}\n}}'
    repo({"main.tf": DATABASE + deployment("sandbox", container=env)})
    assert any("orders" in name for name in gains("secret")) is leaks


@pytest.mark.parametrize("holder", ["compose", "kubernetes"])
@pytest.mark.parametrize(("value", "leaks"), [("Zk3-orders-91xq", True), ("Qp7-other-44mm", False)])
def test_the_same_secret_value_joins_formats(repo, holder, value, leaks):
    url = f"postgres://app:{value}@somewhere/orders"
    files = {
        "compose": {"compose.yaml": f"services:\n  sandbox: {{image: alpine, environment: {{URL: '{url}'}}}}"},
        "kubernetes": {"pod.yaml": POD.replace("alpine", f"alpine, env: [{{name: URL, value: '{url}'}}]")},
    }
    repo({"infra/main.tf": DATABASE.replace("var.db_password", '"Zk3-orders-91xq"'), **files[holder]})
    assert any("orders" in name for name in gains("secret")) is leaks


@pytest.mark.parametrize(
    ("block", "said"),
    [
        ('resource "kubernetes_env" "e" {}', "`kubernetes_env` is not modelled"),
        ('resource "kubectl_manifest" "m" { yaml_body = var.x }', "are not known"),
        ('resource "kubernetes_manifest" "m" { manifest = [1] }', "are not known"),
        ('resource "kubectl_manifest" "m" { yaml_body = "a: [" }', "not valid YAML"),
        ('resource "helm_release" "r" {\nchart = "redis"\nrepository = "oci://example.com"\n}', "not in this repos"),
        ('resource "helm_release" "r" { chart = "../../outside" }', "not in this repos"),
    ],
)
def test_what_cannot_be_read_is_named(repo, block, said):
    repo({"main.tf": f'variable "x" {{}}\n{block}'})
    assert any(said in each.message and each.span.line == 2 for each in analyzer.scan().diagnostics)


CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: box\nversion: 1.0.0",
    "chart/values.yaml": "privileged: true\npassword: ''",
    "chart/templates/all.yaml": """
        apiVersion: v1
        kind: Secret
        metadata: {name: login}
        data: {password: {{ .Values.password | b64enc | quote }} }
        ---
        apiVersion: v1
        kind: Pod
        metadata: {name: {{ .Release.Name }}, labels: {sandpath-zone: sandbox}}
        spec:
          containers:
            - name: main
              image: alpine
              envFrom: [{secretRef: {name: login}}]
              securityContext: {privileged: {{ .Values.privileged }} }
        """,
}


def release(body):
    block = f'resource "helm_release" "r" {{\nname = "sandbox"\nchart = "${{path.module}}/../chart"\n{body}\n}}'
    return {**CHART, "infra/main.tf": DATABASE + block}


@needs_helm
@pytest.mark.parametrize(
    ("body", "access"),
    [
        ("", "control"),
        ("values = [yamlencode({ privileged = false })]", None),
        ('values = ["privileged: true"]\nset {\nname = "privileged"\nvalue = "false"\n}', None),
        ('set = [{ name = "privileged", value = var.other_password }]', "control?"),
    ],
)
def test_a_local_chart_is_rendered_once_with_the_values_of_its_release(repo, body, access):
    repo(release(body))
    assert [each.name for each in analyzer.scan().sandboxes] == ["sandbox"]
    assert gains("escape").get("host") == access


@needs_helm
@pytest.mark.parametrize(("variable", "leaks"), [("db_password", True), ("other_password", False)])
def test_an_unknown_value_keeps_its_origin_through_a_chart(repo, variable, leaks):
    repo(release(f'set_sensitive {{\nname = "password"\nvalue = var.{variable}\n}}'))
    assert any("orders" in name for name in gains("secret")) is leaks


@needs_helm
def test_an_unknown_value_that_leaves_no_trace_is_a_blind_spot(repo):
    repo(release("values = [yamlencode({ policy = { enabled = var.other_password } })]"))
    assert any("may change what the chart" in each for each in blind_spots(analyzer.scan()))


def containers(network="jail", extra=""):
    return f"""
resource "docker_network" "jail" {{
  name     = "jail"
  internal = true
}}
resource "docker_network" "back" {{ name = "back" }}
resource "docker_volume" "data" {{ name = "data" }}
resource "docker_image" "db" {{ name = "postgres:17" }}
resource "docker_container" "db" {{
  name  = "db"
  image = docker_image.db.image_id
  env   = ["POSTGRES_PASSWORD=${{var.db_password}}"]
  networks_advanced {{ name = docker_network.back.id }}
  volumes {{
    volume_name    = docker_volume.data.name
    container_path = "/var/lib/postgresql/data"
  }}
}}
variable "db_password" {{}}
resource "docker_container" "box" {{
  name  = "sandbox"
  image = "alpine"
  labels {{
    label = "sandpath-zone"
    value = "sandbox"
  }}
  networks_advanced {{ name = docker_network.{network}.name }}
  {extra}
}}
"""


@pytest.mark.parametrize(
    ("network", "extra", "via", "target"),
    [
        ("back", "", "network", "db"),
        ("jail", "privileged = true", "escape", "host"),
        ("jail", 'volumes {\nhost_path = "/var/run/docker.sock"\ncontainer_path = "/s"\n}', "escape", "host"),
        ("jail", 'mounts {\ntype = "volume"\nsource = docker_volume.data.id\ntarget = "/d"\n}', "mount", "db"),
        ("jail", 'env = ["URL=postgres://app:${var.db_password}@db/app"]', "secret", "db"),
    ],
)
def test_docker_containers_leak_as_compose_services_do(repo, network, extra, via, target):
    repo({"main.tf": containers(network, extra)})
    assert target in gains(via, "docker_container.box")


def test_sealed_docker_containers_are_quiet(repo):
    repo({"main.tf": containers()})
    assert findings() == set()


@pytest.mark.parametrize(("host", "joined"), [("one", True), ("two", False)])
def test_a_compose_service_joins_a_terraform_network_unless_their_hosts_differ(repo, host, joined):
    compose = "services: {agent: {image: alpine, networks: [back]}}\nnetworks: {back: {external: true}}"
    config = f"version: 1\ndeployments: [{{terraform: infra, host: one}}, {{compose: compose.yaml, host: {host}}}]"
    repo({"infra/main.tf": containers(), "compose.yaml": compose, "sandpath.yaml": config})
    assert ("db" in gains("network", "agent")) is joined


@pytest.mark.parametrize(("cluster", "joined"), [("one", True), ("two", False)])
def test_the_configuration_says_which_cluster_a_root_applies_to(repo, cluster, joined):
    config = f"version: 1\ndeployments: [{{terraform: infra, cluster: one}}, {{manifests: k8s, cluster: {cluster}}}]"
    main = SECRET + ROLE + BINDINGS["blocks"].replace("NAMESPACE", "agents")
    repo({"k8s/pod.yaml": POD, "infra/main.tf": main, "sandpath.yaml": config})
    assert ("gateway" in gains("identity")) is joined
