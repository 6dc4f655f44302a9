"""Each module here turns one kind of source into training clips."""
