"""Expanding."""

from derive.api.loaded import LoadedModel


class Expanding(LoadedModel):
    pass
