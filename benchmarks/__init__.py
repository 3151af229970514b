"""Timings of derive beside its peers. Each public module has a `main` that prints Markdown tables."""
