"""The job ledger, the stage workers and the signal processing that they run."""
