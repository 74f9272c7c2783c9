# An instance template and, from version 13, a service account for it unless the call gives one.

inputs {
  name_prefix                   = "default-instance-template"
  tags                          = []
  labels                        = {}
  can_ip_forward                = false
  network_ip                    = null
  additional_disks              = []
  startup_script                = null
  metadata                      = {}
  service_account               = null
  create_service_account        = var.major >= 13
  service_account_project_roles = []
}

locals {
  makes_account = var.create_service_account && var.service_account == null
  has_account   = var.create_service_account || var.service_account != null
  account       = local.makes_account ? { email = google_service_account.sa[0].email } : var.service_account
}

resource "google_service_account" "sa" {
  when       = local.makes_account
  project    = var.project_id
  account_id = try("${substr("${var.name_prefix}-${var.region}", 0, 27)}-sa", null)
}

resource "google_project_iam_member" "roles" {
  for_each = local.has_account ? toset(var.service_account_project_roles) : toset([])
  project  = var.project_id
  role     = each.value
  member   = "serviceAccount:${local.account.email}"
}

resource "google_compute_instance_template" "tpl" {
  from_inputs             = [region, tags, labels, can_ip_forward, metadata]
  project                 = var.project_id
  name_prefix             = "${var.name_prefix}-"
  metadata_startup_script = var.startup_script
  disk                    = var.additional_disks
  service_account         = local.has_account ? [summary::layered({ scopes = ["cloud-platform"] }, local.account)] : null
  network_interface       = concat([summary::layered(local.first_interface, { network_ip = var.network_ip })], local.other_interfaces)
}

outputs {
  self_link        = google_compute_instance_template.tpl[0].self_link
  self_link_unique = google_compute_instance_template.tpl[0].self_link
  name             = google_compute_instance_template.tpl[0].name
  tags             = var.tags
  service_account_info = {
    id     = google_service_account.sa[0].account_id
    email  = google_service_account.sa[0].email
    member = google_service_account.sa[0].member
  }
}
