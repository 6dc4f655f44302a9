"""Pure fixes for untidy details. The gateway previews them, and the catalog runs them as rules."""
