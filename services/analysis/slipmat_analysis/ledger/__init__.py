"""The job ledger: what is to be analysed, who is doing it, and how it ended."""
