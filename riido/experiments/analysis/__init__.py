"""What the receipts of a run support."""
