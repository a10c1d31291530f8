"""What an agent did, read from the output that the ledger keeps of it."""
