"""The messages that services exchange. Their stored names and fields are a public, versioned format."""
