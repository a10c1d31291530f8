"""The HTTP service of `riido serve`. Its libraries are in the extra `serve`."""
