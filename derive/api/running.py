"""Running."""

from derive.api.loaded import LoadedModel


class Running(LoadedModel):
    pass
