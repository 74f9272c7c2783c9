"""`sandpath fetch`: downloads what the files name into the user's cache. No other package uses the network."""
