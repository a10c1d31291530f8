"""Read, apply and write patches, in memory."""
