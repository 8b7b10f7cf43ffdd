"""The hooks, their registry, and the built-in methods."""
