"""How services hear of each other: the bus, the follower, and the host that connects a service to both."""
