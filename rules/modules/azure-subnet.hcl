# A subnet. Unlike the provider's, it has no default outbound access unless the call asks for that.

inputs {
  virtual_network                   = null
  parent_id                         = try(var.virtual_network.resource_id, null)
  address_prefix                    = null
  address_prefixes                  = var.sets_address_prefix ? [var.address_prefix] : null
  default_outbound_access_enabled   = false
  private_endpoint_network_policies = "Enabled"
  network_security_group            = null
  route_table                       = null
  nat_gateway                       = null
}

locals {
  id = azapi_resource.subnet[0].id
}

resource "azapi_resource" "subnet" {
  from_inputs = [name, parent_id]
  type        = "Microsoft.Network/virtualNetworks/subnets@2024-07-01"
  body = {
    properties = summary::layered({
      addressPrefixes                = var.address_prefixes
      defaultOutboundAccess          = var.default_outbound_access_enabled
      privateEndpointNetworkPolicies = var.private_endpoint_network_policies
      networkSecurityGroup           = var.network_security_group
      routeTable                     = var.route_table
      natGateway                     = var.nat_gateway
    })
  }
}

outputs {
  name             = azapi_resource.subnet[0].name
  resource         = azapi_resource.subnet[0]
  resource_id      = local.id
  address_prefixes = var.address_prefixes
}
