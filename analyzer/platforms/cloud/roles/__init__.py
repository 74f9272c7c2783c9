"""Role assignments over a hierarchy of scopes, as GCP and Azure have them."""
