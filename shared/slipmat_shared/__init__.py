"""What the services have in common: contracts, messaging, storage and audio decoding."""
