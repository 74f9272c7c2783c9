# A network. It comes after the files of its parts, so that they refer to it.

inputs {
  network_name                              = null
  auto_create_subnetworks                   = false
  delete_default_internet_gateway_routes    = false
  network_firewall_policy_enforcement_order = null
}

locals {
  network = google_compute_network.network[0].name
}

resource "google_compute_network" "network" {
  from_inputs                     = [auto_create_subnetworks, network_firewall_policy_enforcement_order]
  project                         = var.project_id
  name                            = var.network_name
  delete_default_routes_on_create = var.delete_default_internet_gateway_routes
}

outputs {
  # The top module gives the outputs of its submodule `vpc` under this name.
  network = var.submodule == "vpc" ? google_compute_network.network[0] : {
    network           = google_compute_network.network[0]
    network_name      = google_compute_network.network[0].name
    network_id        = google_compute_network.network[0].id
    network_self_link = google_compute_network.network[0].self_link
    project_id        = var.project_id
  }
  network_name      = google_compute_network.network[0].name
  network_id        = google_compute_network.network[0].id
  network_self_link = google_compute_network.network[0].self_link
  project_id        = var.project_id
}
