"""Measurements of derive beside its peers. Each prints Markdown tables."""
