"""Which nodes are sandboxes, and which are production."""
