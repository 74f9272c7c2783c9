"""Text to positioned trees, and edits back."""
