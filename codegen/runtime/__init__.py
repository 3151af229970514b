"""What emitted code calls, one module for each target. Generated modules get copies of what they use."""
