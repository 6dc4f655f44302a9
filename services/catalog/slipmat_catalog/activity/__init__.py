"""People's actions: the list of them, and undoing any one."""
