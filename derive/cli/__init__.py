"""Argument parsing and printing. One module per command."""
