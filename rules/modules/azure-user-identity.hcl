# A user-assigned identity, with the tokens that it admits. A role assignment that names no principal is its own.

inputs {
  federated_identity_credentials = {}
}

locals {
  identity = azurerm_user_assigned_identity.this[0]
  id       = local.identity.id
  grants   = { for key, grant in local.grants_on_it : key => summary::layered({ principal_id = local.identity.principal_id }, grant) }
}

resource "azurerm_user_assigned_identity" "this" {
  from_inputs = [name, resource_group_name, tags]
}

resource "azurerm_federated_identity_credential" "this" {
  for_each  = var.federated_identity_credentials
  from_each = [name, audience, issuer, subject]
  parent_id = local.id
}

outputs {
  resource      = local.identity
  resource_id   = local.id
  resource_name = local.identity.name
  principal_id  = local.identity.principal_id
  client_id     = local.identity.client_id
  tenant_id     = local.identity.tenant_id
}
