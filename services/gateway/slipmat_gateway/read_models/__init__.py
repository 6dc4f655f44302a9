"""Where the gateway keeps what it has learnt from the services' logs."""
