# A network security group with its rules.

inputs {
  security_rules = {}
}

locals {
  id = azurerm_network_security_group.this[0].id
}

resource "azurerm_network_security_group" "this" {
  from_inputs = [name, resource_group_name, tags]
}

resource "azurerm_network_security_rule" "this" {
  for_each                    = var.security_rules
  resource_group_name         = var.resource_group_name
  network_security_group_name = azurerm_network_security_group.this[0].name
  from_each = [
    name, priority, direction, access, protocol,
    source_port_range, source_port_ranges, destination_port_range, destination_port_ranges,
    source_address_prefix, source_address_prefixes, source_application_security_group_ids,
    destination_address_prefix, destination_address_prefixes, destination_application_security_group_ids,
  ]
}

outputs {
  name        = azurerm_network_security_group.this[0].name
  resource    = azurerm_network_security_group.this[0]
  resource_id = local.id
}
