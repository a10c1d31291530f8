"""What every part shares: errors, limits, records, digests, files, processes and Git."""
