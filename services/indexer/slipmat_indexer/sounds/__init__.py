"""Which tracks sound the same. It is all derived from the sound prints, and so lives in plain tables."""
