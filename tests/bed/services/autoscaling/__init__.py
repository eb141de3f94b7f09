"""EC2 Auto Scaling. It keeps its own groups, which launch through the bed's EC2."""

from bed.services.autoscaling import groups, members, tags
from bed.services.autoscaling.dispatch import SERVICE

__all__ = ["SERVICE", "groups", "members", "tags"]
