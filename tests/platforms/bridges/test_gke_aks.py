"""The joins to Google Cloud and Azure."""

import pytest

from tests.support.eks import account, blind_spots, egress, files, gain, manifest, may, pod

SECRET = manifest("Secret", "key", "payments", stringData={"token": "f00d-cafe-1234"})
EMAIL = "app@acme.iam.gserviceaccount.com"
NAMED = account({"iam.gke.io/gcp-service-account": EMAIL})
HTTPS = egress({"ports": [{"port": 443}]})


def gke(mode="GKE_METADATA", nodes="other", scope="cloud-platform"):
    return f"""
provider "google" {{ project = "acme" }}
resource "google_container_cluster" "main" {{
  name                     = "platform"
  remove_default_node_pool = true
  workload_identity_config {{ workload_pool = "acme.svc.id.goog" }}
}}
resource "google_container_node_pool" "main" {{
  name    = "main"
  cluster = google_container_cluster.main.id
  node_config {{
    service_account = google_service_account.{nodes}.email
    oauth_scopes    = ["https://www.googleapis.com/auth/{scope}"]
    workload_metadata_config {{ mode = "{mode}" }}
  }}
}}
resource "google_service_account" "app" {{ account_id = "app" }}
resource "google_service_account" "other" {{ account_id = "other" }}
resource "google_storage_bucket" "data" {{ name = "data" }}
{reads("${google_service_account.app.member}")}
"""


def reads(member, name="app"):
    return f"""
resource "google_storage_bucket_iam_member" "{name}" {{
  bucket = google_storage_bucket.data.name
  role   = "roles/storage.objectViewer"
  member = "{member}"
}}
"""


def bound(member="acme.svc.id.goog[agents/worker]"):
    return f"""
resource "google_service_account_iam_member" "app" {{
  service_account_id = google_service_account.app.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:{member}"
}}
"""


DIRECT = "principal://iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/acme.svc.id.goog/subject/ns/"


@pytest.mark.parametrize(
    ("terraform", "objects", "wanted"),
    [
        (gke() + bound(), [NAMED, pod()], "read"),
        (gke() + bound("acme.svc.id.goog[shop/worker]"), [NAMED, pod()], None),
        (gke() + bound("lab.svc.id.goog[agents/worker]"), [NAMED, pod()], None),
        (gke() + bound(), [NAMED, pod(), HTTPS], None),
        (gke("GCE_METADATA") + bound(), [NAMED, pod()], None),
        (gke() + reads(DIRECT + "agents/sa/worker", "direct"), [pod()], "read"),
        (gke() + reads(DIRECT + "agents/sa/etl", "direct"), [pod()], None),
        (gke() + reads(DIRECT + "agents/sa/etl", "direct"), [pod(), *may("create", "serviceaccounts/token")], "read"),
        (gke("GCE_METADATA", "app"), [pod()], "read"),
        (gke("GCE_METADATA", "app", "logging.write"), [pod()], None),
        (gke("GKE_METADATA", "app"), [pod()], None),
        (gke("GKE_METADATA", "app"), [pod(hostNetwork=True)], "read"),
    ],
    ids=range(12),
)
def test_from_a_pod_to_a_google_identity(repo, terraform, objects, wanted):
    repo(files(terraform, *objects))
    assert gain("data") == wanted


def test_a_google_account_that_trusts_a_pod_unasked_is_a_blind_spot(repo):
    repo(files(gke() + bound(), account(), pod()))
    assert gain("data") is None
    assert any("does not name it" in message for message in blind_spots())


def on_project(role):
    return f"""
resource "google_project_iam_member" "app" {{
  project = "acme"
  role    = "roles/{role}"
  member  = google_service_account.app.member
}}"""


@pytest.mark.parametrize(
    ("role", "user", "wanted"),
    [("container.developer", "x", True), ("container.viewer", "x", False), ("container.clusterViewer", EMAIL, True)],
)
def test_from_a_google_identity_into_the_cluster(repo, role, user, wanted):
    repo(files(gke() + on_project(role), SECRET, *may("get", "secrets", {"kind": "User", "name": user}, "payments")))
    assert (gain("payments/key", "google_service_account.app") in ("read", "write")) == wanted


@pytest.mark.parametrize(("name", "wanted"), [("db", "read"), ("other", None)])
def test_external_secrets_from_secret_manager(repo, name, wanted):
    terraform = f"""
resource "google_secret_manager_secret" "db" {{ secret_id = "db-password" }}
resource "google_secret_manager_secret" "other" {{ secret_id = "other" }}
resource "google_secret_manager_secret_iam_member" "app" {{
  secret_id = google_secret_manager_secret.{name}.id
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.app.member
}}"""
    provider = {"gcpsm": {"projectID": "acme", "auth": {"workloadIdentity": {"serviceAccountRef": {"name": "worker"}}}}}
    repo(files(gke() + bound() + terraform, NAMED, *fetching(provider)))
    assert gain("db-password") == wanted


def fetching(provider):
    api = "external-secrets.io/v1"
    spec = {"secretStoreRef": {"name": "s"}, "data": [{"secretKey": "K", "remoteRef": {"key": "db-password"}}]}
    return [
        manifest("SecretStore", "s", api=api, spec={"provider": provider}),
        manifest("ExternalSecret", "copy", api=api, spec=spec),
        pod(serviceAccountName="default", container={"envFrom": [{"secretRef": {"name": "copy"}}]}),
    ]


def aks(settings=""):
    return f"""
resource "azurerm_kubernetes_cluster" "main" {{
  name                = "platform"
  resource_group_name = "rg"
  default_node_pool {{ name = "main" }}
  {settings}
}}
resource "azurerm_user_assigned_identity" "app" {{
  name                = "app"
  resource_group_name = "rg"
}}
resource "azurerm_storage_account" "data" {{
  name                = "data"
  resource_group_name = "rg"
}}
"""


def assigned(role, scope, principal="azurerm_user_assigned_identity.app.principal_id"):
    return f"""
resource "azurerm_role_assignment" "app" {{
  scope                = "{scope}"
  role_definition_name = "{role}"
  principal_id         = {principal}
}}
"""


def federated(subject="agents:worker", issuer="azurerm_kubernetes_cluster.main.oidc_issuer_url"):
    return f"""
resource "azurerm_federated_identity_credential" "app" {{
  parent_id = azurerm_user_assigned_identity.app.id
  issuer    = {issuer}
  audience  = ["api://AzureADTokenExchange"]
  subject   = "system:serviceaccount:{subject}"
}}
"""


BLOBS = ("Storage Blob Data Reader", "${azurerm_storage_account.data.id}")
KUBELET = "azurerm_kubernetes_cluster.main.kubelet_identity[0].object_id"
LABELLED = pod(labels={"azure.workload.identity/use": "true"})


@pytest.mark.parametrize(
    ("terraform", "objects", "wanted"),
    [
        (assigned(*BLOBS) + federated(), [LABELLED], "read"),
        (assigned(*BLOBS) + federated(), [pod()], None),
        (assigned(*BLOBS) + federated("shop:worker"), [LABELLED], None),
        (assigned(*BLOBS) + federated(issuer='"https://token.actions.githubusercontent.com"'), [LABELLED], None),
        (assigned(*BLOBS, KUBELET), [pod()], "read"),
        (assigned(*BLOBS, KUBELET), [pod(), HTTPS], None),
    ],
    ids=range(6),
)
def test_from_a_pod_to_an_azure_identity(repo, terraform, objects, wanted):
    repo(files(aks() + terraform, *objects))
    assert gain("azurerm_storage_account.data") == wanted


@pytest.mark.parametrize(
    ("terraform", "client_id", "is_blind"),
    [(federated("shop:worker"), "${ID}", False), ("", "${ID}", True), (federated("shop:worker"), "4f2a-91c0", True)],
    ids=range(3),
)
def test_a_placeholder_is_taken_for_a_declared_identity(repo, terraform, client_id, is_blind):
    repo(
        files(aks() + assigned(*BLOBS) + terraform, account({"azure.workload.identity/client-id": client_id}), LABELLED)
    )
    assert any("not in these files" in message for message in blind_spots()) == is_blind


ENTRA = "azure_active_directory_role_based_access_control { azure_rbac_enabled = true }"


@pytest.mark.parametrize(
    ("settings", "role", "below", "wanted"),
    [
        (ENTRA, "RBAC Writer", "", True),
        (ENTRA, "RBAC Writer", "/namespaces/payments", True),
        (ENTRA, "RBAC Writer", "/namespaces/agents", False),
        (ENTRA, "RBAC Reader", "", False),
        (ENTRA.replace("true", "false"), "RBAC Writer", "", False),
        (ENTRA, "Cluster Admin Role", "", True),
        (ENTRA + "\nlocal_account_disabled = true", "Cluster Admin Role", "", False),
        (ENTRA, "Cluster User Role", "", False),
        ("", "Cluster User Role", "", True),
    ],
)
def test_from_an_azure_identity_into_the_cluster(repo, settings, role, below, wanted):
    grant = assigned(f"Azure Kubernetes Service {role}", "${azurerm_kubernetes_cluster.main.id}" + below)
    repo(files(aks(settings) + grant, SECRET))
    assert (gain("payments/key", "azurerm_user_assigned_identity.app") in ("read", "write")) == wanted


@pytest.mark.parametrize(("role", "wanted"), [("Key Vault Secrets User", "read"), ("Key Vault Reader", None)])
def test_external_secrets_from_a_key_vault(repo, role, wanted):
    terraform = """
resource "azurerm_key_vault" "main" {
  name                      = "acme-kv"
  resource_group_name       = "rg"
  enable_rbac_authorization = true
}
resource "azurerm_key_vault_secret" "db" {
  name         = "db-password"
  key_vault_id = azurerm_key_vault.main.id
}"""
    provider = {"azurekv": {"vaultUrl": "https://acme-kv.vault.azure.net", "serviceAccountRef": {"name": "worker"}}}
    repo(files(aks() + terraform + federated() + assigned(role, "${azurerm_key_vault.main.id}"), *fetching(provider)))
    assert gain("azurerm_key_vault_secret.db") == wanted


@pytest.mark.parametrize(("role", "wanted"), [("container.developer", True), ("container.viewer", False)])
def test_a_gke_cluster_that_is_only_looked_up(repo, role, wanted):
    terraform = """
provider "google" { project = "acme" }
data "google_container_cluster" "main" { name = "platform" }
resource "google_service_account" "app" { account_id = "app" }"""
    repo(files(terraform + on_project(role), SECRET))
    assert (gain("payments/key", "google_service_account.app") in ("read", "write")) == wanted


@pytest.mark.parametrize(("namespace", "wanted"), [("payments", True), ("agents", False)])
def test_an_aks_cluster_that_is_only_looked_up(repo, namespace, wanted):
    terraform = aks().replace('resource "azurerm_kubernetes_cluster"', 'data "azurerm_kubernetes_cluster"')
    scope = "${data.azurerm_kubernetes_cluster.main.id}/namespaces/" + namespace
    repo(files(terraform + assigned("Azure Kubernetes Service RBAC Writer", scope), SECRET))
    assert (gain("payments/key", "azurerm_user_assigned_identity.app") in ("read", "write")) == wanted


def to(cidr):
    return [egress({"to": [{"ipBlock": {"cidr": cidr}}]})]


@pytest.mark.parametrize(
    ("network", "policies", "wanted"),
    [("main", [], "reach"), ("main", to("10.0.0.0/8"), "reach"), ("main", [HTTPS], None), ("other", [], None)],
)
def test_a_pod_reaches_a_cache_in_its_google_network(repo, network, policies, wanted):
    terraform = f"""
resource "google_compute_network" "main" {{ name = "main" }}
resource "google_compute_network" "other" {{ name = "other" }}
resource "google_redis_instance" "cache" {{
  name               = "cache"
  auth_enabled       = true
  reserved_ip_range  = "10.8.0.0/29"
  authorized_network = google_compute_network.{network}.id
}}"""
    cluster = gke().replace("remove_default", "network = google_compute_network.main.id\nremove_default")
    repo(files(cluster + terraform, pod(), *policies))
    assert gain("google_redis_instance.cache") == wanted


@pytest.mark.parametrize(
    ("network", "policies", "wanted"),
    [
        ("main", [], "reach"),
        ("main", to("10.1.0.0/16"), "reach"),
        ("main", to("10.2.0.0/16"), None),
        ("other", [], None),
    ],
)
def test_a_pod_reaches_a_database_in_its_azure_network(repo, network, policies, wanted):
    terraform = "".join(
        f"""
resource "azurerm_virtual_network" "{name}" {{
  name          = "{name}"
  address_space = ["10.1.0.0/16"]
}}
resource "azurerm_subnet" "{name}" {{
  name                 = "{name}"
  virtual_network_name = azurerm_virtual_network.{name}.name
  address_prefixes     = ["10.1.0.0/24"]
}}"""
        for name in ("main", "other")
    )
    terraform += f"""
resource "azurerm_postgresql_flexible_server" "orders" {{
  name                          = "orders"
  delegated_subnet_id           = azurerm_subnet.{network}.id
  public_network_access_enabled = false
}}"""
    cluster = aks().replace('{ name = "main" }', '{\nname = "main"\nvnet_subnet_id = azurerm_subnet.main.id\n}')
    repo(files(cluster + terraform, pod(), *policies))
    assert gain("azurerm_postgresql_flexible_server.orders") == wanted
