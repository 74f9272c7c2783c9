# A machine with its interfaces, its extensions, its password and the roles of its own identity.

inputs {
  os_type                                  = "Windows"
  custom_data                              = null
  user_data                                = null
  network_interfaces                       = {}
  extensions                               = {}
  role_assignments_system_managed_identity = {}

  # `account_credentials` replaces the four inputs after it.
  account_credentials                       = {}
  admin_password                            = try(var.account_credentials.admin_credentials.password, null)
  generate_admin_password_or_ssh_key        = try(var.account_credentials.admin_credentials.generate_admin_password_or_ssh_key, true)
  disable_password_authentication           = try(var.account_credentials.password_authentication_disabled, true)
  generated_secrets_key_vault_secret_config = null
}

locals {
  is_linux  = lower(var.os_type) == "linux"
  machine   = local.is_linux ? azurerm_linux_virtual_machine.this[0] : azurerm_windows_virtual_machine.this[0]
  id        = local.machine.id
  principal = local.has_own_identity ? local.machine.identity[0].principal_id : null
  grants = merge(local.grants_on_it, {
    for key, grant in var.role_assignments_system_managed_identity :
    "identity-${key}" => summary::layered({ scope = grant.scope_resource_id, principal_id = local.principal }, grant)
  })

  takes_password = !local.is_linux || !var.disable_password_authentication
  makes_password = local.takes_password && var.generate_admin_password_or_ssh_key && var.admin_password == null
  password       = local.makes_password ? random_password.admin_password[0].result : var.admin_password
  vault = try(
    var.account_credentials.key_vault_configuration.resource_id,
    var.generated_secrets_key_vault_secret_config.key_vault_resource_id,
    null,
  )

  # Each of these is by the keys of the interface and of the entry.
  addresses = merge([for key, interface in var.network_interfaces : {
    for inner, address in interface.ip_configurations : "${key}-${inner}" => address
  }]...)
  groups = merge([for key, interface in var.network_interfaces : {
    for inner, group in lookup(interface, "network_security_groups", {}) :
    "${key}-${inner}" => { interface = key, id = group.network_security_group_resource_id }
  }]...)
  applications = merge([for key, interface in var.network_interfaces : {
    for inner, group in lookup(interface, "application_security_groups", {}) :
    "${key}-${inner}" => { interface = key, id = group.application_security_group_resource_id }
  }]...)
}

resource "azurerm_linux_virtual_machine" "this" {
  when                  = local.is_linux
  from_inputs           = [name, resource_group_name, custom_data, user_data, tags]
  admin_password        = local.password
  network_interface_ids = [for interface in azurerm_network_interface.virtualmachine_network_interfaces : interface.id]
  dynamic "identity" {
    for_each = local.identity_types
    content {
      type         = identity.value
      identity_ids = local.identity_ids
    }
  }
}

resource "azurerm_windows_virtual_machine" "this" {
  when                  = !local.is_linux
  from_inputs           = [name, resource_group_name, custom_data, user_data, tags]
  admin_password        = local.password
  network_interface_ids = [for interface in azurerm_network_interface.virtualmachine_network_interfaces : interface.id]
  dynamic "identity" {
    for_each = local.identity_types
    content {
      type         = identity.value
      identity_ids = local.identity_ids
    }
  }
}

resource "random_password" "admin_password" {
  when = local.makes_password
}

resource "azurerm_key_vault_secret" "admin_password" {
  when         = local.makes_password && local.vault != null
  key_vault_id = local.vault
  value        = local.password
}

resource "azurerm_virtual_machine_extension" "this_extension" {
  for_each           = var.extensions
  from_each          = [name, publisher, type, settings, protected_settings]
  virtual_machine_id = local.id
}

resource "azurerm_public_ip" "virtualmachine_public_ips" {
  for_each            = { for key, address in local.addresses : key => address if lookup(address, "create_public_ip_address", false) }
  name                = lookup(each.value, "public_ip_address_name", null)
  resource_group_name = var.resource_group_name
}

resource "azurerm_network_interface" "virtualmachine_network_interfaces" {
  for_each            = var.network_interfaces
  from_each           = [name]
  resource_group_name = lookup(each.value, "resource_group_name", var.resource_group_name)
  ip_configuration = [for key, address in each.value.ip_configurations : summary::layered({
    subnet_id          = lookup(address, "private_ip_subnet_resource_id", null)
    private_ip_address = lookup(address, "private_ip_address", null)
    public_ip_address_id = (
      lookup(address, "create_public_ip_address", false)
      ? azurerm_public_ip.virtualmachine_public_ips["${each.key}-${key}"].id
      : lookup(address, "public_ip_address_resource_id", null)
    )
  })]
}

resource "azurerm_network_interface_security_group_association" "this" {
  for_each                  = local.groups
  network_interface_id      = azurerm_network_interface.virtualmachine_network_interfaces[each.value.interface].id
  network_security_group_id = each.value.id
}

resource "azurerm_network_interface_application_security_group_association" "this" {
  for_each                      = local.applications
  network_interface_id          = azurerm_network_interface.virtualmachine_network_interfaces[each.value.interface].id
  application_security_group_id = each.value.id
}

outputs {
  name                            = local.machine.name
  resource                        = local.machine
  resource_id                     = local.id
  virtual_machine                 = local.machine
  virtual_machine_azurerm         = local.machine
  system_assigned_mi_principal_id = local.principal
  admin_password                  = local.password
  network_interfaces              = azurerm_network_interface.virtualmachine_network_interfaces
  public_ips                      = azurerm_public_ip.virtualmachine_public_ips
}
