"""The list of families. A family's package is imported only when one of its models is loaded."""

from pkgutil import resolve_name

from derive.core.family import Family
from derive.core.model_file import ModelFile

FAMILIES = {
    "online": "derive.online.family:OnlineFamily",
    "replica": "derive.constructive.family:ConstructiveFamily",
    "moments": "derive.moments.family:MomentsFamily",
}
#: A table that makes a file a model of another family.
VARIANTS = {("replica", "second"): "derive.replica.coupled.family:CoupledFamily"}


def family_of(file: ModelFile) -> Family:
    kind = file.choice("kind", FAMILIES)
    variants = (VARIANTS[kind, key] for key in file.content if (kind, key) in VARIANTS)
    family: Family = resolve_name(next(variants, FAMILIES[kind]))(file)
    return family
