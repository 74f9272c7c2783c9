"""Edges from one platform into another: from pods and CI jobs to clouds, from clouds into clusters, by host names."""
