# The managed identities of a machine, as the content of its `identity` block.

inputs {
  managed_identities = {}
}

locals {
  has_own_identity = lookup(var.managed_identities, "system_assigned", false)
  identity_ids     = lookup(var.managed_identities, "user_assigned_resource_ids", [])
  identity_types = (
    local.has_own_identity
    ? [length(local.identity_ids) > 0 ? "SystemAssigned, UserAssigned" : "SystemAssigned"]
    : length(local.identity_ids) > 0 ? ["UserAssigned"] : []
  )
}
