# The metadata that makes a machine run one container. The module declares no resource.

inputs {
  container      = {}
  volumes        = []
  restart_policy = "OnFailure"
}

outputs {
  container              = var.container
  volumes                = var.volumes
  restart_policy         = var.restart_policy
  metadata_key           = "gce-container-declaration"
  metadata_value         = yamlencode({ spec = { containers = [var.container], volumes = var.volumes, restartPolicy = var.restart_policy } })
  vm_container_label_key = "container-vm"
}
