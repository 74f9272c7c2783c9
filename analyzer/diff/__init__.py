"""The scan of a change: what it opened, closed or put out of sight."""
