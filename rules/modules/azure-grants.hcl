# Role assignments on the resource with the id `local.id`. A summary may add its own to `local.grants`.

inputs {
  role_assignments = {}
}

locals {
  grants_on_it = { for key, grant in var.role_assignments : key => summary::layered({ scope = local.id }, grant) }
  grants       = local.grants_on_it
}

resource "azurerm_role_assignment" "this" {
  for_each  = local.grants
  from_each = [scope, principal_id, condition]
  # A role is looked up by its name and by its id, whichever argument holds it.
  role_definition_name = each.value.role_definition_id_or_name
}
