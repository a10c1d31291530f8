"""Go modules: what a go.mod says, and fetching what it requires."""
