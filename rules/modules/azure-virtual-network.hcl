# A virtual network with its subnets and peerings.

inputs {
  address_space = null
  subnets       = {}
  peerings      = {}
}

locals {
  id = azurerm_virtual_network.vnet[0].id
}

resource "azurerm_virtual_network" "vnet" {
  from_inputs = [name, resource_group_name, address_space, tags]
}

module "subnet" {
  source   = "./modules/subnet"
  for_each = var.subnets
  inputs   = summary::layered({ parent_id = local.id }, each.value)
}

module "peering" {
  source   = "./modules/peering"
  for_each = var.peerings
  inputs   = summary::layered({ parent_id = local.id }, each.value)
}

outputs {
  name           = azurerm_virtual_network.vnet[0].name
  resource       = azurerm_virtual_network.vnet[0]
  resource_id    = local.id
  address_spaces = var.address_space
  subnets        = module.subnet
}
