"""Musical values that every service understands in the same way."""
