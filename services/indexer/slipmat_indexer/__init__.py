"""One vector per track, and the tracks that sound alike."""
