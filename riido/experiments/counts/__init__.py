"""Count distinct requests, versions and records."""
