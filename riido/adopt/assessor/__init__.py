"""The third rung: a model's assessment, held to its citations."""
