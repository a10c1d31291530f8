"""Find how solved work has to be built: from which folder, with which tags and with which Go."""
