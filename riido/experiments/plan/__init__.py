"""What an experiment asks for, and its plan as it is stored."""
