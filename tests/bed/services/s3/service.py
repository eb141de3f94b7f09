"""The service itself, which passes nothing to moto and cuts its own pages."""

from bed.gate.errors import NotInBed
from bed.gate.service import Service
from bed.services.s3.protocol import S3Protocol
from bed.services.s3.store import all_buckets


class S3(Service):
    def __init__(self):
        super().__init__("s3", S3Protocol)
        self.paginators = {}

    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"S3's {call.action}")
        return super().handle(call)


SERVICE = S3()


@SERVICE.inventory
def _inventory(cloud):
    return {
        bucket.arn: {
            "kind": "bucket",
            "name": bucket.name,
            "region": bucket.region,
            "account": bucket.account,
            "tags": dict(bucket.tags),
        }
        for bucket in all_buckets(cloud).values()
    }
