"""Twins: each case is one estate in which the sandbox gets to the target, and a near miss in which it does not."""

import pytest

import analyzer
from tests.support.azure_resources import (
    ACCOUNT,
    APART,
    BASE,
    BOX,
    PAIR,
    azapi,
    block,
    group,
    network,
    pool,
    resource,
    rule,
    vm,
)
from tests.support.scans import gains


def peering(one, other, *lines):
    ends = f'virtual_network_name = "{one}"', f"remote_virtual_network_id = azurerm_virtual_network.{other}.id"
    return resource(f"virtual_network_peering.{one}{other}", *ends, *lines)


def routes(prefix, hop):
    table = resource("route_table.t", block("route", f'address_prefix = "{prefix}"', f'next_hop_type = "{hop}"'))
    ends = "subnet_id = azurerm_subnet.a.id", "route_table_id = azurerm_route_table.t.id"
    return table + resource("subnet_route_table_association.t", *ends)


def endpoint(target, subnet):
    connection = block("private_service_connection", f"private_connection_resource_id = azurerm_{target}.db.id")
    return resource(f"{target}.db") + resource(
        "private_endpoint.e", f"subnet_id = azurerm_subnet.{subnet}.id", connection
    )


def app(name, *lines, environment="e", inside=()):
    placed = f"container_app_environment_id = azurerm_container_app_environment.{environment}.id"
    return resource(f"container_app.{name}", placed, block("template", *inside), *lines)


def server(first, last):
    ends = f'start_ip_address = "{first}"', f'end_ip_address = "{last}"'
    return resource("mssql_server.db") + resource(
        "mssql_firewall_rule.r", "server_id = azurerm_mssql_server.db.id", *ends
    )


def function(setting="", *lines):
    return resource("linux_function_app.box", f"app_settings = {{ {setting} }}", *lines)


def source(prefix):
    return f'source_address_prefix = "{prefix}"'


PEERED = peering("a", "b") + peering("b", "a")
HUB = "".join(peering(*each) for each in ("ac", "ca", "bc", "cb"))
MEMBER = resource("application_security_group.s") + resource(
    "network_interface_application_security_group_association.s",
    "network_interface_id = azurerm_network_interface.box_nic.id",
    "application_security_group_id = azurerm_application_security_group.s.id",
)
BY_GROUP = "source_application_security_group_ids = [azurerm_application_security_group.s.id]"
FLEXIBLE = resource("postgresql_flexible_server.db", "delegated_subnet_id = azurerm_subnet.a.id")
SECRET = resource("key_vault.v") + resource(
    "key_vault_secret.db", "key_vault_id = azurerm_key_vault.v.id", "value = var.x"
)
KEPT = block("secret", 'name = "s"', "key_vault_secret_id = azurerm_key_vault_secret.db.versionless_id")
TAKEN = block("container", block("env", 'name = "A"', 'secret_name = "s"'))
SHARE = resource("container_app_environment_storage.s", "account_name = azurerm_storage_account.db.name")
VOLUME = block("volume", "storage_name = azurerm_container_app_environment_storage.s.name")
KEY = "STORAGE = azurerm_storage_account.db.primary_connection_string"
INTEGRATED = "virtual_network_subnet_id = azurerm_subnet.a.id"

TWINS = {
    "default rules": ("reach", PAIR + group(), APART),
    "priority": ("reach", *(PAIR + group(rule("Allow", 200), rule("Deny", each)) for each in (300, 100))),
    "unknown priority": ("reach?", *(PAIR + group(rule("Allow", 200), rule("Deny", each)) for each in ("var.x", 100))),
    "ports": ("reach", *(BOX + FLEXIBLE + group(rule("Deny", ports=each)) for each in ("22", "5000-6000"))),
    "service tag": (
        "reach",
        *(PAIR + group(rule("Deny", source=source(each))) for each in ("Internet", "VirtualNetwork")),
    ),
    "prefix": ("reach", *(PAIR + group(rule("Deny", source=source(each))) for each in ("10.2.0.0/16", "10.1.0.0/16"))),
    "interface": ("reach", *(PAIR + group(rule("Deny"), interface=each) for each in ("box", "db"))),
    "application group": (
        "reach",
        *(PAIR + each + group(rule("Deny", source=BY_GROUP)) for each in (MEMBER.replace("box_nic", "db_nic"), MEMBER)),
    ),
    "both halves": ("reach", APART + PEERED, APART + peering("a", "b")),
    "peering access": (
        "reach",
        APART + PEERED,
        APART + peering("a", "b") + peering("b", "a", "allow_virtual_network_access = false"),
    ),
    "hub": ("reach?", APART + HUB + routes("10.2.0.0/16", "VirtualAppliance"), APART + HUB),
    "dropped": ("reach", *(APART + PEERED + routes(each, "None") for each in ("0.0.0.0/0", "10.2.0.0/16"))),
    "storage endpoint": ("reach", BOX + endpoint("storage_account", "a"), BOX + endpoint("storage_account", "b")),
    "cosmos endpoint": (
        "reach",
        BOX + endpoint("cosmosdb_account", "b") + PEERED,
        BOX + endpoint("cosmosdb_account", "b"),
    ),
    "endpoint policies": (
        "reach",
        *(
            BOX
            + network("d", "10.4", f'private_endpoint_network_policies = "{each}"')
            + peering("a", "d")
            + peering("d", "a")
            + endpoint("container_registry", "d")
            + group(rule("Deny"), subnet="d")
            for each in ("Disabled", "Enabled")
        ),
    ),
    "azure services": ("reach", BOX + server("0.0.0.0", "0.0.0.0"), BOX + server("8.8.8.1", "8.8.8.9")),
    "listed subnet": (
        "reach",
        *(
            BOX
            + resource("mssql_server.db")
            + resource(
                "mssql_virtual_network_rule.r",
                "server_id = azurerm_mssql_server.db.id",
                f"subnet_id = azurerm_subnet.{each}.id",
            )
            for each in "ab"
        ),
    ),
    "public cache": (
        "reach",
        *(BOX + resource("redis_cache.db", f"public_network_access_enabled = {each}") for each in ("true", "false")),
    ),
    "open cache": (
        "write",
        *(
            BOX
            + resource(
                "redis_cache.db",
                f"subnet_id = azurerm_subnet.{each}.id",
                block("redis_configuration", "authentication_enabled = false"),
            )
            for each in "ab"
        ),
    ),
    "environment": ("reach", *(app("box") + app("db", "ingress {}", environment=each) for each in "ef")),
    "environment's subnet": ("reach", *(FLEXIBLE + app("box", environment=each) for each in "fe")),
    "container group": (
        "reach",
        *(FLEXIBLE + resource("container_group.box", f"subnet_ids = [azurerm_subnet.{each}.id]") for each in "ab"),
    ),
    "integration": ("reach", FLEXIBLE + function("", INTEGRATED), FLEXIBLE + function()),
    "cluster": (
        "reach",
        *(
            FLEXIBLE + resource("kubernetes_cluster.box", block("default_node_pool", each))
            for each in ("vnet_subnet_id = azurerm_subnet.a.id", "")
        ),
    ),
    "vault secret": ("read", SECRET + app("box", KEPT, inside=[TAKEN]), SECRET + app("box", KEPT)),
    "vault reference": (
        "read",
        *(SECRET + function(f'A = "@Microsoft.KeyVault(VaultName=v;SecretName={each})"') for each in ("db", "own")),
    ),
    "account key": (
        "write",
        ACCOUNT + function(KEY),
        resource("storage_account.db", "shared_access_key_enabled = false") + function(KEY),
    ),
    "share": ("write", ACCOUNT + SHARE + app("box", inside=[VOLUME]), ACCOUNT + SHARE + app("box")),
}
EGRESS = {
    "group": (BOX + group(), BOX + group(rule("Deny", way="Outbound", to="Internet"))),
    "route": (BOX + routes("8.0.0.0/8", "None"), BOX + routes("0.0.0.0/0", "None")),
    "private subnet": tuple(
        network("d", "10.4", f"default_outbound_access_enabled = {each}") + vm("box", "d") for each in ("true", "false")
    ),
    "session pool": (pool("EgressEnabled"), pool("EgressDisabled")),
    "route all": tuple(
        function("", INTEGRATED, block("site_config", f"vnet_route_all_enabled = {each}")) + routes("0.0.0.0/0", "None")
        for each in ("false", "true")
    ),
}


@pytest.fixture
def reached(repo):
    def find(text):
        repo({"main.tf": BASE + text})
        return {name.rpartition(".")[2]: access for name, access in gains(None, "box").items()}

    return find


@pytest.mark.parametrize("case", TWINS)
def test_twins(reached, case):
    access, leaky, sealed = TWINS[case]
    assert reached(leaky).get("db") == access
    assert "db" not in reached(sealed)


@pytest.mark.parametrize("case", EGRESS)
def test_egress(reached, case):
    assert [reached(each).get("internet") for each in EGRESS[case]] == ["reach", None]


def test_a_session_pool_is_a_sandbox(repo):
    repo({"main.tf": BASE + pool("EgressDisabled") + app("api")})
    assert [each.name for each in analyzer.scan().sandboxes] == ["azapi_resource.box"]


@pytest.mark.parametrize("wrong", ["[]", "{}", "7", "null", "[[1]]", "var.x", '""'])
def test_fields_of_the_wrong_type_do_not_stop_a_scan(reached, wrong):
    odd = resource("linux_virtual_machine.odd", f"network_interface_ids = {wrong}", f"identity = {wrong}")
    odd += azapi("odd", "App/containerApps", wrong) + resource("redis_cache.odd", f"subnet_id = {wrong}")
    assert "db" in reached(PAIR + odd + group(f"security_rule = {wrong}"))
