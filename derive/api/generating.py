"""Generating."""

from derive.api.loaded import LoadedModel


class Generating(LoadedModel):
    pass
