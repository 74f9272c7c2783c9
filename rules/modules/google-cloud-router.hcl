# A router with its NAT gateways.

inputs {
  name    = null
  network = null
  nats    = []
}

resource "google_compute_router" "router" {
  from_inputs = [name, region, network]
  project     = var.project_id
}

resource "google_compute_router_nat" "nats" {
  for_each                           = { for nat in var.nats : nat.name => nat }
  from_each                          = [name, type]
  project                            = var.project_id
  region                             = var.region
  router                             = google_compute_router.router[0].name
  source_subnetwork_ip_ranges_to_nat = lookup(each.value, "source_subnetwork_ip_ranges_to_nat", "ALL_SUBNETWORKS_ALL_IP_RANGES")
  subnetwork                         = lookup(each.value, "subnetworks", [])
}

outputs {
  router = google_compute_router.router[0]
}
