"""Make tasks from solved work, history and datasets, and review whether they are fair and strong."""
