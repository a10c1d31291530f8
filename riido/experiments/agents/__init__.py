"""Running an agent program: adapters, their sandbox, and the probe of it."""
