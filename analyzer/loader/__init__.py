"""A repository to deployments: runs the formats, and forms clusters."""
