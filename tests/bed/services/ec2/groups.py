"""Security groups: their names, their dependants, and batches of rules that are all or nothing."""

from bed.gate.errors import AwsError
from bed.services.ec2 import rules
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, look_up
from bed.services.ec2.rules import Rule

MAXIMUM_RULES = 60


def _named_group(region, params):
    if "GroupId" in params:
        return region.group(params["GroupId"])
    if "GroupName" in params:
        return region.group_named(params["GroupName"])
    raise AwsError("MissingParameter", "The request must contain groupName or groupId")


@SERVICE.action("CreateSecurityGroup")
def create_security_group(call):
    region, name, text = Region.of(call), call.params["GroupName"], call.params["Description"]
    if not name or not text:
        raise AwsError("MissingParameter", "GroupName and GroupDescription must not be empty")
    rules.check_text(name, "security group name")
    rules.check_text(text, "security group description")
    if name.lower().startswith("sg-"):
        message = f"Value ({name}) for parameter GroupName is invalid. It may not begin with sg-."
        raise AwsError("InvalidParameterValue", message)
    if name.lower() == "default":
        raise AwsError("InvalidParameterValue", "Cannot use reserved security group name: default")
    vpc = look_up("vpc", region.backend.vpcs, call.params.get("VpcId") or region.default_vpc().id)
    if any(each.name.lower() == name.lower() for each in region.backend.groups[vpc.id].values()):
        message = f"The security group '{name}' already exists for VPC '{vpc.id}'"
        raise AwsError("InvalidGroup.Duplicate", message)
    group = region.backend.create_security_group(name, text, vpc.id, force=True)
    region.tag(group.id, call.params, "security-group")
    return {"GroupId": group.id, "SecurityGroupArn": group.arn, "Tags": region.tags(group.id)}


@SERVICE.action("DeleteSecurityGroup")
def delete_security_group(call):
    region = Region.of(call)
    group = _named_group(region, call.params)
    if group.is_default:
        raise AwsError("CannotDelete", f'The default group "{group.id}" cannot be deleted')
    others = [each for each in region.groups.values() if each is not group]
    cited = {Rule.of(r).source for each in others for r in each.ingress_rules + each.egress_rules}
    if group.id in cited or any(group in nic.group_set for nic in region.backend.enis.values()):
        raise AwsError("DependencyViolation", f"resource {group.id} has a dependent object")
    region.backend.delete_security_group(group_id=group.id)
    region.backend.tags.pop(group.id, None)
    return {"Return": True, "GroupId": group.id}


@SERVICE.action("DescribeSecurityGroups")
def describe_security_groups(call):
    region = Region.of(call)
    groups = [region.group(key) for key in call.params.get("GroupIds", [])]
    groups += [region.group_named(name) for name in call.params.get("GroupNames", [])]

    def permissions(stored):
        return rules.as_permissions(map(Rule.of, stored), region.account)

    described = [
        {
            "GroupId": group.id,
            "GroupName": group.name,
            "Description": group.description,
            "OwnerId": region.account,
            "VpcId": group.vpc_id,
            "SecurityGroupArn": group.arn,
            "IpPermissions": permissions(group.ingress_rules),
            "IpPermissionsEgress": permissions(group.egress_rules),
            "Tags": region.tags(group.id),
        }
        for group in dict.fromkeys(groups) or region.groups.values()
    ]
    return {"SecurityGroups": described}


def _describe_rule(region, stored):
    rule = Rule.of(stored)
    return {
        "SecurityGroupRuleId": stored.id,
        "GroupId": stored.group_id,
        "GroupOwnerId": region.account,
        "IsEgress": stored.is_egress,
        "IpProtocol": rule.protocol,
        "FromPort": -1 if rule.low is None else rule.low,
        "ToPort": -1 if rule.high is None else rule.high,
        "CidrIpv4": stored.cidr_ipv4,
        "CidrIpv6": stored.cidr_ipv6,
        "PrefixListId": stored.prefix_list_id,
        "ReferencedGroupInfo": stored.referenced_group_info,
        "Description": rule.description,
        "Tags": region.tags(stored.id) or [],
    }


def _pick(stored, ids):
    by_id = {rule.id: rule for rule in stored}
    for key in ids:
        if key not in by_id:
            message = f"The security group rule ID '{key}' does not exist"
            raise AwsError("InvalidSecurityGroupRuleId.NotFound", message)
    return [by_id[key] for key in ids]


@SERVICE.action("DescribeSecurityGroupRules")
def describe_security_group_rules(call):
    region = Region.of(call)
    stored = [
        r for group in region.groups.values() for r in group.ingress_rules + group.egress_rules
    ]
    stored = _pick(stored, call.params.get("SecurityGroupRuleIds", [])) or stored
    return {"SecurityGroupRules": [_describe_rule(region, rule) for rule in stored]}


@SERVICE.action("AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress")
def authorize(call):
    region, egress = Region.of(call), call.action.endswith("Egress")
    group = _named_group(region, call.params)
    stored = group.egress_rules if egress else group.ingress_rules
    old, new = [Rule.of(rule) for rule in stored], rules.from_request(region, group, call.params)
    if len(set(new)) < len(new):
        raise AwsError(
            "InvalidParameterValue", "The same permission must not appear multiple times"
        )
    for rule in new:
        if rule in old:
            message = f'the specified rule "{rule}" already exists'
            raise AwsError("InvalidPermission.Duplicate", message)
    # IPv4 and IPv6 are counted apart, and a rule that names a group counts for both.
    for other_family in ("CidrIp", "CidrIpv6"):
        if sum(rule.kind != other_family for rule in old + new) > MAXIMUM_RULES:
            message = "The maximum number of rules per security group has been reached."
            raise AwsError("RulesPerSecurityGroupLimitExceeded", message)
    added = [rule.stored(region, group, egress) for rule in new]
    stored += added
    for rule in added:
        region.tag(rule.id, call.params, "security-group-rule")
    return {"Return": True, "SecurityGroupRules": [_describe_rule(region, rule) for rule in added]}


@SERVICE.action("RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress")
def revoke(call):
    region = Region.of(call)
    group = _named_group(region, call.params)
    stored = group.egress_rules if call.action.endswith("Egress") else group.ingress_rules
    by_id = _pick(stored, call.params.get("SecurityGroupRuleIds", []))
    doomed = [Rule.of(rule) for rule in by_id] or rules.from_request(region, group, call.params)
    unknown = [rule for rule in doomed if rule not in map(Rule.of, stored)]
    if unknown and not region.backend.vpcs[group.vpc_id].is_default:
        message = "The specified rule does not exist in this security group."
        raise AwsError("InvalidPermission.NotFound", message)
    stored[:] = [rule for rule in stored if Rule.of(rule) not in doomed]
    unknown_permissions = rules.as_permissions(unknown, region.account) or None
    return {"Return": True, "UnknownIpPermissions": unknown_permissions}


@SERVICE.action("UpdateSecurityGroupRuleDescriptionsIngress")
def describe_anew(call):
    region = Region.of(call)
    group = _named_group(region, call.params)
    for rule in rules.from_request(region, group, call.params):
        found = [stored for stored in group.ingress_rules if Rule.of(stored) == rule]
        if not found:
            message = "The specified rule does not exist in this security group."
            raise AwsError("InvalidPermission.NotFound", message)
        found[0].ip_range["Description"] = rule.description
    return {"Return": True}
