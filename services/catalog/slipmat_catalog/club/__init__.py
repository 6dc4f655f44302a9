"""Getting a set to the club, and moving in from other DJ software."""
