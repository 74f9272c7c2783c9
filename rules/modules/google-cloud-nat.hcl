# A NAT gateway, on a router that the call names or has made.

inputs {
  name                               = null
  router                             = null
  create_router                      = false
  network                            = null
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
  subnetworks                        = []
}

locals {
  router = var.create_router ? google_compute_router.router[0].name : var.router
}

resource "google_compute_router" "router" {
  when        = var.create_router
  from_inputs = [region, network]
  project     = var.project_id
  name        = var.router
}

resource "google_compute_router_nat" "main" {
  from_inputs = [name, region, source_subnetwork_ip_ranges_to_nat]
  project     = var.project_id
  router      = local.router
  subnetwork  = var.subnetworks
}

outputs {
  name        = google_compute_router_nat.main[0].name
  region      = var.region
  router_name = local.router
}
