"""Showing."""

from derive.api.loaded import LoadedModel


class Showing(LoadedModel):
    pass
