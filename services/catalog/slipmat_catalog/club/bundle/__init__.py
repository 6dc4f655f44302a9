"""Club bundles: audio that the players accept, and the documents that describe it."""
