"""The covered services: each module or package here defines one, as SERVICE."""

import importlib
import pkgutil

BY_SIGNING_NAME = {}
for _module in pkgutil.iter_modules(__path__):
    _service = importlib.import_module(f"{__name__}.{_module.name}").SERVICE
    BY_SIGNING_NAME[_service.model.signing_name] = _service


def find(claim, request):
    """The service that a request is for, or None."""
    if claim:
        return BY_SIGNING_NAME.get(claim.service)
    return next((each for each in BY_SIGNING_NAME.values() if each.protocol.claims(request)), None)
