"""The search language: its grammar, its fields, and help with typing it. docs/search.md is its manual."""
