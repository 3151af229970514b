"""Reporting."""

from derive.api.loaded import LoadedModel


class Reporting(LoadedModel):
    pass
