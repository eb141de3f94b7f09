"""Clients that the gate treats as it does the product."""

import pytest

from bed import layout
from bed.records import Key


@pytest.fixture
def user(bed):
    key = Key(layout.ACCESS_KEY, layout.SECRET_KEY)
    return lambda service, region=layout.REGION: bed.client(service, region, key=key)


@pytest.fixture
def ec2(bed, user):
    bed.configure(pending=0.1, stopping=0.1, shutting_down=0.1)
    return user("ec2")
