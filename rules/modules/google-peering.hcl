# Both halves of a peering.

inputs {
  local_network = null
  peer_network  = null
}

resource "google_compute_network_peering" "local_network_peering" {
  network      = var.local_network
  peer_network = var.peer_network
}

resource "google_compute_network_peering" "peer_network_peering" {
  network      = var.peer_network
  peer_network = var.local_network
}
