"""Secrets that a controller in a cluster fetches from a cloud."""
