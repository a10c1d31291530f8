"""Where a project's files, its changed copies and what is built from them are kept."""
