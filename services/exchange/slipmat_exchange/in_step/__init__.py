"""What the exchange remembers between transfers, so as to stay in step with other programs."""
