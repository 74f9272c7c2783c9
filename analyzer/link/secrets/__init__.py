"""Who holds the same secret, and keeping its value out of reports."""
