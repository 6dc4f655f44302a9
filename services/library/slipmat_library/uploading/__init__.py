"""Uploads: originals kept in the workspace's own storage, as a built-in library."""
