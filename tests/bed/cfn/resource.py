"""What a resource type builds on. A service's file registers its types with `resource_type`."""

import inspect
import random
import string
import time

from bed.cfn import calls
from bed.gate.errors import AwsError, NotInBed

TYPES = {}
# CloudFormation goes on for many minutes while something is in use.
PATIENCE_SECONDS = 3


class Failed(Exception):
    """Fails the resource, with this reason in its event."""


def resource_type(*names):
    def register(kind):
        TYPES.update(dict.fromkeys(names, kind))
        return kind

    return register


def steps(outcome):
    """What a method that may or may not be a generator has left to do."""
    if inspect.isgenerator(outcome):
        yield from outcome


class Resource:
    """One physical resource. `create`, `update` and `delete` may yield, to wait a moment."""

    service = None
    # The properties whose change replaces it, of those for which the schema says "it depends".
    replaced_by = ()

    def __init__(self, stack, logical_id, definition, properties):
        self.stack, self.logical_id = stack, logical_id
        self.cloud, self.region = stack.cloud, stack.region
        self.account, self.partition = stack.account, stack.partition
        self.definition, self.type, self.properties = definition, definition["Type"], properties
        self.id = self.ref = None
        self.foreign = False  # whether `id` is only that of what was in its way
        self.attributes, self.metadata = {}, {}
        self.signals = {}
        self.needs = set()
        self.status = self.reason = self.changed = None

    def create(self):
        """Sets `id` as soon as there is something to delete, and `attributes`."""
        raise NotImplementedError

    def update(self, old):
        changed = sorted(
            name
            for name in old.keys() | self.properties.keys()
            if old.get(name) != self.properties.get(name)
        )
        raise NotInBed(f"changing {', '.join(changed)} of {self.type} in place")

    def delete(self):
        """An error that says "not found" counts as success."""

    def call(self, action, service=None, **params):
        """Parameters that are None are left out."""
        service = service or self.service
        return calls.send(self.cloud, self.stack.key, self.region, service, action, params)

    def fit(self, action, *leave_out, service=None):
        """The properties that are members of an action's input, as it takes them."""
        shape = calls.service_named(service or self.service).operation(action).input_shape
        members = {name.lower() for name in shape.members}
        taken = {
            name: value
            for name, value in self.properties.items()
            if name.lower() in members and name not in leave_out
        }
        return calls.shaped(taken, shape, self.type)

    def only_changed(self, old, *names):
        """Refuses an update of any other property."""
        if self.differs(old, but=names):
            Resource.update(self, old)

    def differs(self, old, but=()):
        names = (old.keys() | self.properties.keys()) - set(but)
        return any(old.get(name) != self.properties.get(name) for name in names)

    def name(self, member=None, limit=255, lower=False):
        """The name that a property gives, or else one as CloudFormation makes them up."""
        if member in self.properties:
            return self.properties[member]
        tail = "".join(random.choices(string.ascii_uppercase + string.digits, k=12))
        room = limit - len(tail) - 2
        logical = self.logical_id[: max(room - len(self.stack.name), room // 2)]
        name = f"{self.stack.name[: room - len(logical)]}-{logical}-{tail}"
        return name.lower() if lower else name

    def arn(self, service, resource, regional=True):
        region = self.region if regional else ""
        return f"arn:{self.partition}:{service}:{region}:{self.account}:{resource}"

    def system_tags(self):
        return {
            "aws:cloudformation:stack-name": self.stack.name,
            "aws:cloudformation:stack-id": self.stack.id,
            "aws:cloudformation:logical-id": self.logical_id,
        }

    def tags(self, member="Tags", system=False):
        own = self.properties.get(member, [])
        own = own if isinstance(own, dict) else {tag["Key"]: tag.get("Value", "") for tag in own}
        return self.stack.tags | own | (self.system_tags() if system else {})

    def tag_list(self, member="Tags", system=False):
        """None if there are no tags."""
        tags = self.tags(member, system)
        return [{"Key": key, "Value": value} for key, value in tags.items()] or None

    def until(self, condition, seconds=None, failure="The resource did not stabilize."):
        deadline = None if seconds is None else time.monotonic() + seconds
        while not (value := condition()):
            if deadline is not None and time.monotonic() > deadline:
                raise Failed(failure)
            yield
        return value

    def once_free(self, attempt, codes=("DependencyViolation",)):
        """Repeats a deletion for a while, as long as it fails for being in use."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return attempt()
            except AwsError as error:
                if error.code not in codes or time.monotonic() > deadline:
                    raise
            yield
