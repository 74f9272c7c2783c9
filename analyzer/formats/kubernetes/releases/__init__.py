"""Releases that a deployment tool asks for, wherever their charts lie. `install.Installer` is the way in."""
