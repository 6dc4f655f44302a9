"""Crates, saved searches and folders, and the playlists that they were imported from."""
