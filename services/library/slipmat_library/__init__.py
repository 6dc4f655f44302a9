"""Folders and files: scanning, tags, uploads and file deletion."""
