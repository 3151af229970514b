"""LaTeX in, verdicts out."""
