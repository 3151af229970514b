"""On-line learning in two-layer networks: from an update rule to its ODEs and their analysis."""
