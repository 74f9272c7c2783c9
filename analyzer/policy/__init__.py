"""Decides which paths to report: exceptions, baselines, boundary tests and blind spots."""
