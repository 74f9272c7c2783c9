"""Sandbox pods that no file declares, built from what reveals them."""
