"""The finite property audit: Go functions, held to listed inputs and expected values."""
