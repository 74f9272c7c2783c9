"""Shorthand for writing Azure networks, machines and stores in Terraform."""


def resource(address, *lines):
    kind, name = address.split(".")
    return "\n".join(
        [f'resource "azurerm_{kind}" "{name}" {{', f'name = "{name}"', 'resource_group_name = "g"', *lines, "}", ""]
    )


def block(kind, *lines):
    return "\n".join([f"{kind} {{", *lines, "}"])


def network(name, prefix, *lines):
    placed = f"virtual_network_name = azurerm_virtual_network.{name}.name", f'address_prefixes = ["{prefix}.0.0/24"]'
    whole = resource(f"virtual_network.{name}", f'address_space = ["{prefix}.0.0/16"]')
    return whole + resource(f"subnet.{name}", *placed, *lines)


def vm(name, subnet="a"):
    interface = resource(
        f"network_interface.{name}_nic", block("ip_configuration", f"subnet_id = azurerm_subnet.{subnet}.id")
    )
    return interface + resource(
        f"linux_virtual_machine.{name}", f"network_interface_ids = [azurerm_network_interface.{name}_nic.id]"
    )


def rule(access, priority=100, way="Inbound", source='source_address_prefix = "*"', to="*", ports="*"):
    lines = f'access = "{access}"', f"priority = {priority}", f'direction = "{way}"', 'protocol = "*"', source
    return block("security_rule", *lines, f'destination_address_prefix = "{to}"', f'destination_port_range = "{ports}"')


def group(*rules, subnet="a", interface=None):
    link = "network_security_group_id = azurerm_network_security_group.g.id"
    if interface:
        on = f"network_interface_id = azurerm_network_interface.{interface}_nic.id"
        attached = resource("network_interface_security_group_association.g", link, on)
    else:
        attached = resource(
            "subnet_network_security_group_association.g", link, f"subnet_id = azurerm_subnet.{subnet}.id"
        )
    return resource("network_security_group.g", *rules) + attached


def azapi(name, kind, properties):
    lines = (
        f'type = "Microsoft.{kind}@2025-01-01"',
        f'name = "{name}"',
        f"body = jsonencode({{ properties = {properties} }})",
    )
    return block(f'resource "azapi_resource" "{name}"', *lines) + "\n"


def pool(status):
    return azapi("box", "App/sessionPools", f'{{ sessionNetworkConfiguration = {{ status = "{status}" }} }}')


BASE = 'variable "x" {}\n' + network("a", "10.1") + network("b", "10.2") + network("c", "10.3")
BASE += resource("container_app_environment.e") + resource(
    "container_app_environment.f", "infrastructure_subnet_id = azurerm_subnet.a.id"
)
PAIR, APART, BOX = vm("box") + vm("db"), vm("box") + vm("db", "b"), vm("box")
ACCOUNT = resource("storage_account.db")
