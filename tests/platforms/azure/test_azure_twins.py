"""From a workload to a target, by ways that take several of Azure's parts at once."""

import pytest

from tests.support.eks import egress, files, manifest, pod
from tests.support.twins import block, both_gains, nested

PROVIDER = 'provider "azurerm" {}\n'
OWN, DATA = 'resource_group_name = "rg-own"', 'resource_group_name = "rg-data"'
AGENT = "azurerm_user_assigned_identity.agent"
BASE = PROVIDER + block(AGENT, 'name = "id"', OWN)
HELD = nested("identity", 'type = "UserAssigned"', f"identity_ids = [{AGENT}.id]")
STORE, BLOBS = "azurerm_storage_account.t", "Storage Blob Data Reader"
READER = "<<Storage Blob Data |>>Reader"


def store(*lines):
    return block(STORE, 'name = "target"', DATA, *lines)


def app(value='"x"'):
    variable = nested("template.container.env", 'name = "V"', f"value = {value}")
    return block("azurerm_container_app.a", 'name = "sandbox"', OWN, HELD, variable)


def api_app(*lines):
    return block("azapi_resource.a", 'type = "Microsoft.App/containerApps@2024-03-01"', 'name = "sandbox"', *lines)


def grant(role, scope=f"{STORE}.id", principal=f"{AGENT}.principal_id"):
    lines = f"scope = {scope}", f'role_definition_name = "{role}"', f"principal_id = {principal}"
    return block("azurerm_role_assignment.g", *lines)


MACHINE = (
    block("azurerm_virtual_network.n", 'name = "n"', OWN, 'address_space = ["10.0.0.0/16"]')
    + block("azurerm_subnet.s", 'name = "s"', OWN, 'virtual_network_name = "n"', 'address_prefixes = ["10.0.1.0/24"]')
    + block("azurerm_network_interface.i", nested("ip_configuration", "subnet_id = azurerm_subnet.s.id"))
    + block(
        "azurerm_linux_virtual_machine.m",
        'name = "sandbox"',
        HELD,
        "network_interface_ids = [azurerm_network_interface.i.id]",
    )
)
ENDPOINT = block(
    "azurerm_private_endpoint.e",
    "subnet_id = azurerm_subnet.s.id",
    nested("private_service_connection", f"private_connection_resource_id = {STORE}.id"),
)

TWINS = {
    "identity in a body": (
        ("read", None),
        api_app(
            f'body = {{ identity = {{ type = "UserAssigned", userAssignedIdentities = {{ ({AGENT}.id) = {{}} }} }} }}'
        )
        + store()
        + grant(READER),
    ),
    "principal from an output": (
        ("read", None),
        api_app('identity { type = "SystemAssigned" }')
        + store()
        + grant(READER, principal="azapi_resource.a.output.identity.principalId"),
    ),
    "its own custom role": (
        ("write", None),
        app()
        + store()
        + block(
            "azurerm_role_definition.c",
            'name = "c"',
            nested("permissions", 'actions = ["Microsoft.Authorization/roleDefinitions/<<write|read>>"]'),
        )
        + grant("c"),
    ),
    "password inside an application": (
        ("read", None),
        app("tolist(azuread_application.x.password)[0].value")
        + block("azuread_application.x", 'password { display_name = "p" }')
        + block("azuread_service_principal.x", "client_id = azuread_application.x.client_id")
        + store()
        + grant(READER, principal="azuread_service_principal.x.object_id"),
    ),
    "signature": (
        ("write", "read"),
        app("data.azurerm_storage_account_sas.s.sas")
        + store()
        + block(
            "azurerm_storage_account_sas.s",
            f"connection_string = {STORE}.primary_connection_string",
            "permissions { write = <<true|false>> }",
            word="data",
        ),
    ),
    "authorization rule": (
        ("read", None),
        app("azurerm_servicebus_namespace_authorization_rule.r.<<primary_connection_string|name>>")
        + block("azurerm_servicebus_namespace.t", 'name = "target"', DATA)
        + block(
            "azurerm_servicebus_namespace_authorization_rule.r",
            "namespace_id = azurerm_servicebus_namespace.t.id",
            "listen = true",
        ),
    ),
    "extension": (
        ("write", None),
        MACHINE
        + store()
        + block(
            "azurerm_virtual_machine_extension.e",
            "virtual_machine_id = azurerm_linux_virtual_machine.m.id",
            f"protected_settings = jsonencode({{ key = {STORE}.<<primary_access_key|name>> }})",
        ),
    ),
    "private endpoint": (
        ("read", "read?"),
        MACHINE + store("public_network_access_enabled = false") + grant(BLOBS) + f"<<{ENDPOINT}|>>",
    ),
    "denied by default": (
        ("read", "read?"),
        app() + store('network_rules { default_action = "<<Allow|Deny>>" }') + grant(BLOBS),
    ),
    "may open it": (
        ("write", "write?"),
        app() + store("public_network_access_enabled = false") + grant("<<Contributor|Reader and Data Access>>"),
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_twins(repo, name):
    wanted, terraform = TWINS[name]
    assert both_gains(repo, BASE + terraform, "target", "sandbox") == wanted


@pytest.mark.parametrize(
    "lookup",
    [
        block("azurerm_storage_account.x", 'name = "<<target|other>>"', DATA, word="data")
        + grant(BLOBS, "data.azurerm_storage_account.x.id"),
        block("azurerm_resource_group.x", 'name = "rg-<<data|logs>>"', word="data")
        + grant(BLOBS, "data.azurerm_resource_group.x.id"),
        grant(BLOBS, '"/subscriptions/1234/resourceGroups/rg-<<data|logs>>"'),
    ],
    ids=range(3),
)
def test_one_root_names_what_another_declares(repo, lookup):
    data = PROVIDER + block("azurerm_resource_group.data", 'name = "rg-data"') + store()
    assert both_gains(repo, {"a/main.tf": BASE + app() + lookup, "b/main.tf": data}, STORE, "sandbox") == ("read", None)


def test_the_configuration_parts_namesakes(repo):
    lookup = block("azurerm_resource_group.x", 'name = "rg-data"', word="data")
    written = {
        "a/main.tf": BASE + app() + lookup + grant(BLOBS, "data.azurerm_resource_group.x.id"),
        "b/main.tf": PROVIDER + block("azurerm_resource_group.data", 'name = "rg-data"') + store(),
        "sandpath.yaml": "version: 1\ndeployments: [{terraform: a, account: x}, {terraform: b, account: <<x|z>>}]\n",
    }
    assert both_gains(repo, written, STORE, "sandbox") == ("read", None)


def test_one_root_looks_up_the_subnet_of_another(repo):
    network, _, machine = MACHINE.partition('resource "azurerm_network_interface"')
    lookup = block("azurerm_subnet.s", 'name = "<<s|u>>"', OWN, 'virtual_network_name = "<<n|m>>"', word="data")
    machine = f'resource "azurerm_network_interface"{machine}'.replace("azurerm_subnet", "data.azurerm_subnet")
    written = {"a/main.tf": BASE + lookup + machine, "b/main.tf": PROVIDER + network + store() + ENDPOINT}
    assert both_gains(repo, written, "target", "sandbox") == ("reach", None)


@pytest.mark.parametrize(
    "value",
    [
        "AccountName=<<target|other>>;AccountKey=Zm9vYmFyYmF6cXV4==",
        "https://<<target|other>>.blob.core.windows.net/c?sig=Zm9vYmFyYmF6",
    ],
)
def test_a_key_in_a_manifest_names_its_account(repo, value):
    written = files(BASE + store(), pod(container={"env": [{"name": "STORAGE", "value": value}]}))
    assert both_gains(repo, written, "target", "agent") == ("credential", None)


CLUSTER = "azurerm_kubernetes_cluster.main"
AKS = BASE + block(CLUSTER, 'name = "main"', OWN, "key_vault_secrets_provider { secret_rotation_enabled = true }")
ADD_ON = f"{CLUSTER}.key_vault_secrets_provider[0].secret_identity[0].object_id"
VAULT = block("azurerm_key_vault.v", 'name = "kv"', DATA, "enable_rbac_authorization = true") + block(
    "azurerm_key_vault_secret.t", 'name = "target"', "key_vault_id = azurerm_key_vault.v.id"
)


def mounting(**parameters):
    parameters |= {"keyvaultName": "kv", "objects": "array:\n  - |\n    objectName: target\n    objectType: secret\n"}
    spec = {"provider": "azure", "parameters": parameters}
    volume = {
        "name": "v",
        "csi": {"driver": "secrets-store.csi.k8s.io", "volumeAttributes": {"secretProviderClass": "c"}},
    }
    return [
        manifest("SecretProviderClass", "c", api="secrets-store.csi.x-k8s.io/v1", spec=spec),
        pod(volumes=[volume], container={"volumeMounts": [{"name": "v", "mountPath": "/s"}]}),
        egress(),
    ]


@pytest.mark.parametrize("objects", [[pod()], mounting(useVMManagedIdentity="true")], ids=["metadata", "driver"])
def test_the_identity_of_the_vault_add_on_is_on_every_node(repo, objects):
    terraform = AKS + VAULT + grant("Key Vault <<Secrets User|Reader>>", "azurerm_key_vault.v.id", ADD_ON)
    assert both_gains(repo, files(terraform, *objects), "target", "agent") == ("read", None)


def federated(namespace):
    return block(
        "azurerm_federated_identity_credential.f",
        f"parent_id = {AGENT}.id",
        f"issuer = {CLUSTER}.oidc_issuer_url",
        'audience = ["api://AzureADTokenExchange"]',
        f'subject = "system:serviceaccount:{namespace}:worker"',
    )


def test_the_driver_fetches_as_the_pod(repo):
    terraform = AKS + VAULT + federated("<<agents|shop>>") + grant("Key Vault Secrets User", "azurerm_key_vault.v.id")
    objects = mounting(clientID="11111111-2222-3333-4444-555555555555")
    assert both_gains(repo, files(terraform, *objects), "target", "agent") == ("read", None)


def test_a_cluster_without_the_webhook_hands_out_no_token(repo):
    cluster = block(CLUSTER, 'name = "main"', OWN, "workload_identity_enabled = <<true|false>>")
    terraform = BASE + cluster + federated("agents") + store() + grant(BLOBS)
    written = files(terraform, pod(labels={"azure.workload.identity/use": "true"}))
    assert both_gains(repo, written, "target", "agent") == ("read", None)


def test_a_kubeconfig_opens_the_cluster(repo):
    secret = manifest("Secret", "key", "payments", stringData={"token": "f00d-cafe-1234"})
    written = files(AKS + app(f"{CLUSTER}.<<kube_config_raw|name>>"), secret)
    assert both_gains(repo, written, "payments/key", "sandbox") == ("read", None)
