"""The resources that EC2's calls act on, as IAM sees them."""

from bed.gate.access import Access, tag_dict
from bed.gate.errors import AwsError
from bed.services.ec2 import plan
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region

KINDS = {
    "i": "instance",
    "sg": "security-group",
    "subnet": "subnet",
    "vpc": "vpc",
    "vol": "volume",
    "eni": "network-interface",
    "lt": "launch-template",
    "key": "key-pair",
    "eipalloc": "elastic-ip",
    "nat": "natgateway",
    "cr": "capacity-reservation",
    "sir": "spot-instances-request",
}
NAMING_MEMBERS = (
    *("InstanceIds", "InstanceId", "Resources", "GroupId", "VolumeId", "NetworkInterfaceId"),
    *("LaunchTemplateId", "AllocationId", "KeyPairId", "SubnetId", "VpcId", "NatGatewayId"),
)


def _existing(call, resource_id, context=None):
    kind = KINDS.get(resource_id.partition("-")[0], "*")
    tags = dict(Region.of(call).backend.tags.get(resource_id, {}))
    return Access(call.arn(f"{kind}/{resource_id}"), tags=tags, context=context or {})


def _new(call, params, kind, context):
    """Tags in a creating call need the right to tag, too."""
    given = [each for each in params.get("TagSpecifications", []) if each["ResourceType"] == kind]
    arn, tags = call.arn(f"{kind}/*"), tag_dict(given[0]["Tags"] if given else None)
    yield Access(arn, new_tags=tags, context=context)
    if tags:
        yield Access(arn, "ec2:CreateTags", {}, tags, {"ec2:CreateAction": call.action})


@SERVICE.access()
def named_resources(call):
    """Describing actions cannot be limited to resources."""
    found = []
    for member in () if call.action.startswith("Describe") else NAMING_MEMBERS:
        value = call.params.get(member, [])
        found += [_existing(call, each) for each in ([value] if isinstance(value, str) else value)]
    for specification in call.params.get("TagSpecifications", []):
        found += _new(call, call.params, specification["ResourceType"], {})
    return found or [Access()]


@SERVICE.access("DeletePlacementGroup")
def placement_group(call):
    region, name = Region.of(call), call.params["GroupName"]
    tags = region.tags(region.placement_groups.get(name, {}).get("GroupId"))
    yield Access(call.arn(f"placement-group/{name}"), tags=tag_dict(tags))


@SERVICE.access("RunInstances")
def launch_resources(call):
    region, template = Region.of(call), call.params.get("LaunchTemplate")
    try:
        params = plan.with_template(region, call.params)
        launch = plan.make(region, params)
    except AwsError:
        return  # the call itself will fail with this error
    context = {}
    if template:
        templates = region.backend.launch_templates.values()
        named = (each.id for each in templates if each.name == template.get("LaunchTemplateName"))
        template_id = template.get("LaunchTemplateId") or next(named)
        context["ec2:LaunchTemplate"] = call.arn(f"launch-template/{template_id}")
        yield _existing(call, template_id, context)
    yield Access(call.arn(f"image/{launch.image.id}", account=""), context=context)
    if name := params.get("KeyName"):
        yield Access(call.arn(f"key-pair/{name}"), context=context)
    if name := params.get("Placement", {}).get("GroupName"):
        yield Access(call.arn(f"placement-group/{name}"), context=context)
    for interface in launch.interfaces:
        for each in (interface.subnet, *interface.groups):
            yield _existing(call, each.id, context)
    yield from _new(call, params, "instance", context | {"ec2:InstanceType": launch.instance_type})
    for kind in ("volume", "network-interface"):
        yield from _new(call, params, kind, context)
    if any(e["ResourceType"] == KINDS["sir"] for e in params.get("TagSpecifications", [])):
        yield from _new(call, params, KINDS["sir"], {})  # it has no key ec2:LaunchTemplate
    for role in launch.profile.roles if launch.profile else ():
        yield Access(role.arn, "iam:PassRole", context={"iam:PassedToService": "ec2.amazonaws.com"})
