"""Make the dataset and the plan of an audit."""
