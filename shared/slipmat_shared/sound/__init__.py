"""Comparing sound prints. Nothing here decodes audio."""
