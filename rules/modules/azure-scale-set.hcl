# A scale set with its interfaces and extensions.

inputs {
  custom_data                 = null
  user_data_base64            = null
  admin_password              = null
  os_profile                  = {}
  network_interface           = []
  extension                   = []
  extension_protected_setting = {}
}

locals {
  scale_set = azurerm_orchestrated_virtual_machine_scale_set.virtual_machine_scale_set[0]
  id        = local.scale_set.id
}

resource "azurerm_orchestrated_virtual_machine_scale_set" "virtual_machine_scale_set" {
  from_inputs = [name, resource_group_name, custom_data, admin_password, network_interface, tags]
  user_data   = var.user_data_base64
  os_profile  = [var.os_profile]
  extension = [
    for extension in var.extension :
    summary::layered({ protected_settings = lookup(var.extension_protected_setting, extension.name, null) }, extension)
  ]
  dynamic "identity" {
    for_each = local.identity_types
    content {
      type         = identity.value
      identity_ids = local.identity_ids
    }
  }
}

outputs {
  resource      = local.scale_set
  resource_id   = local.id
  resource_name = local.scale_set.name
}
