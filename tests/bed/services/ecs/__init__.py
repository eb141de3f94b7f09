"""ECS: clusters, capacity providers on Auto Scaling groups, and tasks that run no container."""

from bed.services.ecs import clusters, instances, providers, tasks
from bed.services.ecs.model import SERVICE

__all__ = ["SERVICE", "clusters", "instances", "providers", "tasks"]
