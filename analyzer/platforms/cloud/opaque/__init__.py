"""Opaque nodes: the module calls that were not read, and the resources of types that are not modelled."""
