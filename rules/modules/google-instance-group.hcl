# A managed instance group. Its template stands for its machines.

inputs {
  instance_template = null
  hostname          = "default"
  mig_name          = "${var.hostname}-mig"
}

resource "google_compute_region_instance_group_manager" "mig" {
  project            = var.project_id
  region             = var.region
  name               = var.mig_name
  base_instance_name = var.hostname
  version            = [{ instance_template = var.instance_template }]
}

outputs {
  self_link              = google_compute_region_instance_group_manager.mig[0].self_link
  instance_group         = google_compute_region_instance_group_manager.mig[0].instance_group
  instance_group_manager = google_compute_region_instance_group_manager.mig[0]
}
