"""riido inside training and evaluation tools. Each module needs only the tool that it is named for."""
