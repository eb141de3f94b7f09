"""EC2. Each module registers its actions as it is imported."""

import importlib
import pkgutil

from bed.services.ec2.dispatch import SERVICE

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["SERVICE"]
