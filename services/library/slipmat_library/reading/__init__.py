"""Opens users' files, in processes of its own, so that a decoder that crashes or hangs costs one file."""
