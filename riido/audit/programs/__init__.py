"""Build the programs that call an audit's sources."""
