"""The verifier as commands and programs get it: of a sealed task, it gives only digests and outcomes."""
