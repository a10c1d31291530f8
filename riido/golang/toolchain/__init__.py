"""Find, install and identify a pinned Go release."""
