"""Checks a stick against every rule that players are known to depend on. A stick that parses can still freeze one."""
