"""What is the same for every cloud: resources as nodes, the secrets in them, addresses and reachability."""
