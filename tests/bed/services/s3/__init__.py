"""S3, with a store of its own: moto's forgives too much, and doubles some events."""

from bed.services.s3 import buckets, listings, multipart, objects, permissions
from bed.services.s3.service import SERVICE
from bed.services.s3.store import read

__all__ = ["SERVICE", "buckets", "listings", "multipart", "objects", "permissions", "read"]
