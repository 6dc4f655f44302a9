"""Whether a set will play at the venue."""
