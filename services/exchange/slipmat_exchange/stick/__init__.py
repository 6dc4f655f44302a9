"""Writes a USB stick that club players read, and writes it again the next week."""
