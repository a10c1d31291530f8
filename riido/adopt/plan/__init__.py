"""Read a plan's items, and what issues and earlier attempts say of them."""
