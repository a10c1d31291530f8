"""The finite property audit: Go functions, held to listed inputs and expected values.

`prepare` makes a dataset and a plan of a recipe, and `run` makes results of those. Both build with
`programs`, and all read and write the files in `formats`.
"""
