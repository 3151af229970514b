"""What every other package shares: expressions, domains, quantities and errors."""
