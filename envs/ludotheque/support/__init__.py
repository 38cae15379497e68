"""Errors, text, files, options and YAML."""
