"""The exchange: readiness checks, imports from other DJ programs, and exports to them and to the club."""
