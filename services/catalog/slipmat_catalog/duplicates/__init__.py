"""Merging copies, and carrying cues between versions. The indexer and the analysis service compare the sound."""
