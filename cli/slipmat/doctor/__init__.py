"""The checks behind `slipmat doctor`. Each yields findings, and says what to do about a bad one."""
