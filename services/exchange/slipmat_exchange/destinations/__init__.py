"""Where an export goes: a folder or a ZIP."""
