"""Verifying."""

from derive.api.loaded import LoadedModel


class Verifying(LoadedModel):
    pass
