"""SymPy expressions in, checked numeric modules out. Knows nothing of learning theory."""
