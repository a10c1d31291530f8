"""What Go's own parser and type checker see in source. The Go program is in `program/`."""
