"""EC2. Importing a module registers its actions."""

from bed.services.ec2 import catalog, groups, instances, keys, launch, lifecycle, placement, spot
from bed.services.ec2.dispatch import SERVICE

__all__ = [
    "SERVICE",
    "catalog",
    "groups",
    "instances",
    "keys",
    "launch",
    "lifecycle",
    "placement",
    "spot",
]
