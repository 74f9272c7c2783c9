# The network interfaces of a machine or a template.

inputs {
  network             = null
  subnetwork          = null
  subnetwork_project  = null
  access_config       = []
  additional_networks = []
}

locals {
  first_interface = {
    network            = var.network
    subnetwork         = var.subnetwork
    subnetwork_project = var.subnetwork_project
    access_config      = flatten(var.access_config)
  }
  other_interfaces = [for interface in var.additional_networks : { for key, value in interface : key => value if value != "" }]
}
