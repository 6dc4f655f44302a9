"""Rebuilds the networks' weights. None of this is installed with Slipmat."""
