"""The library's part in deleting entries, and the one guard through which files are unlinked."""
