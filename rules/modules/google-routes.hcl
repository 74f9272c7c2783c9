# The routes of a network. Older versions take a route's tags as one string with commas.

inputs {
  network_name = null
  routes       = []
}

locals {
  network = var.network_name
}

resource "google_compute_route" "route" {
  for_each         = var.routes
  from_each        = [name, priority, next_hop_ip, next_hop_instance, next_hop_vpn_tunnel, next_hop_ilb]
  project          = var.project_id
  network          = local.network
  dest_range       = lookup(each.value, "destination_range", null)
  tags             = summary::listed(lookup(each.value, "tags", []))
  next_hop_gateway = lookup(each.value, "next_hop_internet", false) ? "default-internet-gateway" : lookup(each.value, "next_hop_gateway", null)
}
