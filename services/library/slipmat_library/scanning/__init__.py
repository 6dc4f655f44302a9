"""Brings the file index into line with a library's folder."""
