"""Pure functions from events to rows, and the tables that they fill."""
