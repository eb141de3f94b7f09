"""One account's EC2 in one region: moto's backend, and what the bed keeps beside it."""

import ipaddress
import itertools
import random
import re
import secrets
from collections import defaultdict
from dataclasses import dataclass, field

from moto.ec2.models import ec2_backends, elastic_ip_addresses, elastic_network_interfaces
from moto.ec2.models.security_groups import SecurityGroupRule

from bed import layout
from bed.gate import regions
from bed.gate.errors import AwsError
from bed.services import kms
from bed.services.ec2 import images, inventory

# For each id prefix: the stem of its error codes, and its noun.
KINDS = {
    "i": ("InvalidInstanceID", "instance ID"),
    "sg": ("InvalidGroup", "security group"),
    "key": ("InvalidKeyPair", "key pair"),
    "subnet": ("InvalidSubnetID", "subnet ID"),
    "vpc": ("InvalidVpcID", "vpc ID"),
    "vol": ("InvalidVolume", "volume"),
    "eni": ("InvalidNetworkInterfaceID", "networkInterface ID"),
    "lt": ("InvalidLaunchTemplateId", "launch template"),
    "ami": ("InvalidAMIID", "image id"),
    "sir": ("InvalidSpotInstanceRequestID", "spot instance request ID"),
    "cr": ("InvalidCapacityReservationId", "capacity reservation"),
    "eipalloc": ("InvalidAllocationID", "allocation ID"),
}
_public_addresses = itertools.cycle(range(10, layout.PUBLIC_RANGE.num_addresses - 1))


def new_public_address():
    return str(layout.PUBLIC_RANGE[next(_public_addresses)])


# moto's own choices are real hosts on the internet, or loopback.
elastic_network_interfaces.random_public_ip = new_public_address
elastic_ip_addresses.random_ip = new_public_address


def new_id(prefix):
    return f"{prefix}-0{secrets.token_hex(8)}"


def not_found(prefix, name):
    stem, noun = KINDS[prefix]
    if prefix == "lt":
        message = f"The specified launch template, with template ID {name}, does not exist."
        return AwsError(f"{stem}.NotFound", message)
    return AwsError(f"{stem}.NotFound", f"The {noun} '{name}' does not exist")


def look_up(prefix, table, resource_id):
    if resource_id in table:
        return table[resource_id]
    if re.fullmatch(prefix + r"-([0-9a-f]{8}|[0-9a-f]{17})", resource_id):
        raise not_found(prefix, resource_id)
    stem = "InvalidGroupId" if prefix == "sg" else KINDS[prefix][0]
    raise AwsError(f"{stem}.Malformed", f'Invalid id: "{resource_id}" (expecting "{prefix}-...")')


@dataclass
class Extra:
    """What the bed knows of an instance and moto has no place for."""

    request: dict = field(default_factory=dict)
    public_key: str | None = None
    auto_public: bool = False
    spot_request: str | None = None
    reservation: str | None = None
    disk_keys: set = field(default_factory=set)
    transitions: int = 0
    reboots: int = 0
    system_is_up: bool = False
    on_transition: object = None  # called whenever it enters a state


class Region:
    def __init__(self, cloud, account, name):
        self.cloud, self.account, self.name = cloud, account, name
        self.partition = regions.partition_of(name)
        self.backend = ec2_backends[account][name]
        self.zones = {zone.name: zone.zone_id for zone in self.backend.zones[name]}
        self.extras = defaultdict(Extra)
        self.tokens, self.hidden_until = {}, {}
        self.spot_requests, self.placement_groups, self.reservations = {}, {}, {}
        self.templates = {}
        self._furnish()
        self.baseline = inventory.snapshot(self)

    @classmethod
    def get(cls, cloud, account, name):
        known = cloud.store("ec2")
        if (account, name) not in known:
            known[account, name] = cls(cloud, account, name)
        return known[account, name]

    @classmethod
    def of(cls, call):
        return cls.get(call.cloud, call.key.account, call.region)

    def _furnish(self):
        """Adds what a new account has and moto leaves out."""
        backend, vpc = self.backend, self.backend.default_vpc
        gateway = backend.create_internet_gateway()
        backend.attach_internet_gateway(gateway.id, vpc.id)
        (table,) = backend.route_tables.values()
        backend.create_route(table.id, "0.0.0.0/0", gateway_id=gateway.id)
        self.furnish_default_group(vpc.id)
        key = f"arn:{self.partition}:kms:{self.name}:{self.account}:key/"
        backend.default_kms_key_id = key + kms.EBS_KEY
        for spec in images.PARAMETERS.values():
            images.register(backend, spec)

    def furnish_default_group(self, vpc_id):
        group = self.backend.get_default_security_group(vpc_id)
        itself = {"GroupId": group.id, "UserId": self.account}
        group.ingress_rules.append(
            SecurityGroupRule(self.backend, "-1", group.id, None, None, None, itself, None, False)
        )

    def remove_default_vpc(self):
        backend, vpc = self.backend, self.default_vpc()
        for subnet in backend.describe_subnets(filters={"vpc-id": [vpc.id]}):
            backend.delete_subnet(subnet.id)
        for gateway in list(backend.internet_gateways.values()):
            if gateway.vpc is vpc:
                del backend.internet_gateways[gateway.id]
        backend.groups[vpc.id].clear()
        backend.delete_vpc(vpc.id)

    def default_vpc(self):
        if vpc := self.backend.get_default_vpc():
            return vpc
        raise AwsError("VPCIdNotSpecified", "No default VPC for this user")

    @property
    def instances(self):
        reservations = self.backend.reservations.values()
        return {each.id: each for reservation in reservations for each in reservation.instances}

    @property
    def groups(self):
        return {each.id: each for vpc in self.backend.groups.values() for each in vpc.values()}

    @property
    def subnets(self):
        return {each.id: each for zone in self.backend.subnets.values() for each in zone.values()}

    def instance(self, instance_id):
        return look_up("i", self.instances, instance_id)

    def group(self, group_id):
        return look_up("sg", self.groups, group_id)

    def template(self, params):
        """The launch template that parameters name, by id or by name."""
        key, name = params.get("LaunchTemplateId"), params.get("LaunchTemplateName")
        if (key is None) == (name is None):
            message = "You must provide either a launchTemplateId or a launchTemplateName."
            raise AwsError("InvalidParameterCombination" if key else "MissingParameter", message)
        if key:
            return look_up("lt", self.templates, key)
        for template in self.templates.values():
            if template.name == name:
                return template
        message = f"The specified launch template, with template name {name}, does not exist."
        raise AwsError("InvalidLaunchTemplateName.NotFoundException", message)

    def group_named(self, name):
        """Names serve only in the default VPC."""
        vpc = self.default_vpc()
        if group := self.backend.get_security_group_from_name(name, vpc.id):
            return group
        message = f"The security group '{name}' does not exist in default VPC '{vpc.id}'"
        raise AwsError("InvalidGroup.NotFound", message)

    def tags(self, resource_id):
        tags = self.backend.tags.get(resource_id, {})
        return [{"Key": key, "Value": value} for key, value in tags.items()] or None

    def tag(self, resource_id, params, kind):
        """Sets the tags that a creating call's parameters give for this kind of resource."""
        for specification in params.get("TagSpecifications", []):
            if specification["ResourceType"] == kind:
                tags = {tag["Key"]: tag["Value"] for tag in specification["Tags"]}
                self.backend.create_tags([resource_id], tags)

    def route_table(self, subnet):
        tables = [t for t in self.backend.route_tables.values() if t.vpc_id == subnet.vpc_id]
        own = [table for table in tables if subnet.id in table.associations.values()]
        return (own or [table for table in tables if table.main_association_id])[0]

    def default_route(self, subnet):
        """The route that a subnet's traffic for the internet takes, or None."""
        routes = self.route_table(subnet).routes
        return next((r for r in routes.values() if r.destination_cidr_block == "0.0.0.0/0"), None)

    def free_addresses(self, subnet, count):
        """Picks addresses that no VPC uses, since all machines share one routing table."""
        network = ipaddress.ip_network(subnet.cidr_block)
        everywhere = self.cloud.store("ec2").values()
        used = {nic.private_ip_address for each in everywhere for nic in each.backend.enis.values()}
        used |= self.cloud.store("addresses held").keys()
        usable = range(4, network.num_addresses - 1)
        drawn = random.sample(usable, min(len(usable), len(used) + count))
        free = [address for index in drawn if (address := str(network[index])) not in used]
        if len(free) < count:
            message = f"There are not enough free addresses in subnet '{subnet.id}'."
            raise AwsError("InsufficientFreeAddressesInSubnet", message)
        return free[:count]


def find_instance(cloud, instance_id):
    """Returns an instance of any account and region, after its Region."""
    for region in cloud.store("ec2").values():
        if instance := region.instances.get(instance_id):
            return region, instance
    raise LookupError(f"there is no instance {instance_id}")
