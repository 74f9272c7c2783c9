# Machines made from a template. They have its interfaces unless the call names a network.

inputs {
  instance_template         = null
  hostname                  = "default"
  add_hostname_suffix       = true
  hostname_suffix_separator = "-"
  num_instances             = 1
  static_ips                = []
  zone                      = null
  labels                    = null
}

resource "google_compute_instance_from_template" "compute_instance" {
  count                    = length(var.static_ips) > 0 ? length(var.static_ips) : var.num_instances
  from_inputs              = [region, zone, labels]
  project                  = var.project_id
  name                     = var.add_hostname_suffix ? "${var.hostname}${var.hostname_suffix_separator}${format("%03d", count.index + 1)}" : var.hostname
  source_instance_template = var.instance_template
  network_interface = !var.sets_network && !var.sets_subnetwork ? null : concat(
    [summary::layered(local.first_interface, { network_ip = try(var.static_ips[count.index], null) })],
    local.other_interfaces,
  )
}

outputs {
  instances_self_links = google_compute_instance_from_template.compute_instance[*].self_link
  instances_details    = google_compute_instance_from_template.compute_instance
  instance_name        = google_compute_instance_from_template.compute_instance[0].name
}
