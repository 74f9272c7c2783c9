# A peering and, if the call asks for it, the way back.

inputs {
  virtual_network                      = null
  remote_virtual_network               = null
  parent_id                            = try(var.virtual_network.resource_id, null)
  remote_virtual_network_id            = try(var.remote_virtual_network.resource_id, null)
  allow_virtual_network_access         = true
  create_reverse_peering               = false
  reverse_name                         = null
  reverse_allow_virtual_network_access = true
}

locals {
  type = "Microsoft.Network/virtualNetworks/virtualNetworkPeerings@2024-07-01"
}

resource "azapi_resource" "this" {
  from_inputs = [name, parent_id]
  type        = local.type
  body = {
    properties = { remoteVirtualNetwork = { id = var.remote_virtual_network_id }, allowVirtualNetworkAccess = var.allow_virtual_network_access }
  }
}

resource "azapi_resource" "reverse" {
  when      = var.create_reverse_peering
  type      = local.type
  name      = var.reverse_name
  parent_id = var.remote_virtual_network_id
  body = {
    properties = { remoteVirtualNetwork = { id = var.parent_id }, allowVirtualNetworkAccess = var.reverse_allow_virtual_network_access }
  }
}
