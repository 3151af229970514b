"""Sweeping."""

from derive.api.loaded import LoadedModel


class Sweeping(LoadedModel):
    pass
