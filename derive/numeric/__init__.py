"""Numbers from forms: precise evaluation, solving, integration, sweeps and the cache."""
