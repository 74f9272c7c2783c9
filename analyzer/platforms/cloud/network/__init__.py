"""The networks of the clouds: address blocks, firewalls and reachability."""
