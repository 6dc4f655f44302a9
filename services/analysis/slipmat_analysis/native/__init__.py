"""The native stage: what can be measured from the samples, in one decode and one pass."""
