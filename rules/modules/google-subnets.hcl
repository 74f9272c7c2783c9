# The subnets of a network, by region and name.

inputs {
  network_name     = null
  subnets          = []
  subnets_region   = null
  secondary_ranges = {}
}

locals {
  network = var.network_name
  subnets = [for subnet in var.subnets : summary::layered({ subnet_region = var.subnets_region }, subnet)]
}

resource "google_compute_subnetwork" "subnetwork" {
  for_each                 = { for subnet in local.subnets : "${subnet.subnet_region}/${subnet.subnet_name}" => subnet }
  project                  = var.project_id
  network                  = local.network
  name                     = each.value.subnet_name
  region                   = each.value.subnet_region
  ip_cidr_range            = each.value.subnet_ip
  private_ip_google_access = lookup(each.value, "subnet_private_access", false)
  log_config               = lookup(each.value, "subnet_flow_logs", false) ? [{ flow_sampling = lookup(each.value, "subnet_flow_logs_sampling", 0.5) }] : null
  secondary_ip_range       = lookup(var.secondary_ranges, each.value.subnet_name, [])
}

outputs {
  subnets                  = google_compute_subnetwork.subnetwork
  subnets_names            = [for subnet in google_compute_subnetwork.subnetwork : subnet.name]
  subnets_ids              = [for subnet in google_compute_subnetwork.subnetwork : subnet.id]
  subnets_self_links       = [for subnet in google_compute_subnetwork.subnetwork : subnet.self_link]
  subnets_ips              = [for subnet in google_compute_subnetwork.subnetwork : subnet.ip_cidr_range]
  subnets_regions          = [for subnet in google_compute_subnetwork.subnetwork : subnet.region]
  subnets_secondary_ranges = [for subnet in google_compute_subnetwork.subnetwork : subnet.secondary_ip_range]
}
