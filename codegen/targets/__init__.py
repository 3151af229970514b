"""How each target prints a routine."""
