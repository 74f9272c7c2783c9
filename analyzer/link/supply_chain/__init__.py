"""What production consumes or is copied to: registries, CI jobs, replicas and logs."""
