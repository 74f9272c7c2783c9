"""Which OIDC tokens the identities of each cloud take, from clusters and from CI services."""
