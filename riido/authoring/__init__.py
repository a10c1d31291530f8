"""Making, mining, importing and checking tasks."""
