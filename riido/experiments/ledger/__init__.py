"""What a run has spent and recorded, in private and as it is published."""
