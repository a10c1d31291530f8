"""The results of batches, for people."""
