"""Running evidence again."""
