"""Edges between platforms, worked out from what their `build` functions return."""
