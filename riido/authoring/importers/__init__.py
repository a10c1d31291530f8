"""Tasks from other people's datasets."""
