"""Results as text, JSON, LaTeX, tables and plots."""
