"""The list of families. A family's package is imported only when one of its models is loaded."""

from pkgutil import resolve_name

from derive.core.family import Family
from derive.core.model_file import ModelFile

FAMILIES = {
    "online": "derive.online.family:OnlineFamily",
    "replica": "derive.constructive.family:ConstructiveFamily",
    "moments": "derive.moments.family:MomentsFamily",
}


def family_of(file: ModelFile) -> Family:
    family: Family = resolve_name(FAMILIES[file.choice("kind", FAMILIES)])(file)
    return family
