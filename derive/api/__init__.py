"""Loading models, and the verbs that act on them."""
