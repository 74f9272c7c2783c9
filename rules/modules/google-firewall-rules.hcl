# The firewall rules of a network. One in `rules` has a direction, and `ranges` for the far end.

inputs {
  network_name  = null
  rules         = []
  ingress_rules = []
  egress_rules  = []
}

locals {
  network = var.network_name
  rules = concat(
    [for rule in var.rules : summary::layered(
      lookup(rule, "direction", "INGRESS") == "INGRESS"
      ? { direction = "INGRESS", source_ranges = lookup(rule, "ranges", null) }
      : { direction = "EGRESS", destination_ranges = lookup(rule, "ranges", null) },
      rule,
    )],
    [for rule in var.ingress_rules : summary::layered({ direction = "INGRESS" }, rule)],
    [for rule in var.egress_rules : summary::layered({ direction = "EGRESS" }, rule)],
  )
}

resource "google_compute_firewall" "rules" {
  for_each = { for rule in local.rules : rule.name => rule }
  project  = var.project_id
  network  = local.network
  from_each = [
    name, direction, priority, disabled, allow, deny, source_ranges, destination_ranges,
    source_tags, source_service_accounts, target_tags, target_service_accounts, log_config,
  ]
}
