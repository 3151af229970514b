"""Taylor, Puiseux and asymptotic expansions of explicit and implicit quantities."""
