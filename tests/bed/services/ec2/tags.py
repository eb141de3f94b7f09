"""EC2's rules for tags, wherever a request gives them."""

from bed.gate.errors import AwsError, Violation

MAXIMUM_TAGS, MAXIMUM_KEY, MAXIMUM_VALUE = 50, 128, 256
TAGGABLE = {
    "RunInstances": {"instance", "volume", "network-interface", "spot-instances-request"},
    "CreateSecurityGroup": {"security-group"},
    "AuthorizeSecurityGroupIngress": {"security-group-rule"},
    "AuthorizeSecurityGroupEgress": {"security-group-rule"},
    "ImportKeyPair": {"key-pair"},
    "CreateKeyPair": {"key-pair"},
    "CreatePlacementGroup": {"placement-group"},
    "CreateCapacityReservation": {"capacity-reservation"},
    "PurchaseCapacityBlock": {"capacity-reservation"},
    "AllocateAddress": {"elastic-ip"},
    "CreateLaunchTemplate": {"launch-template"},
}


def _check_list(tags):
    if len(tags) > MAXIMUM_TAGS:
        raise AwsError("TagLimitExceeded", f"A resource takes {MAXIMUM_TAGS} tags at most.")
    seen = set()
    for tag in tags:
        key, value = tag.get("Key", ""), tag.setdefault("Value", "")
        if not 0 < len(key) <= MAXIMUM_KEY:
            problem = f"Tag keys must have 1 to {MAXIMUM_KEY} characters"
        elif len(value) > MAXIMUM_VALUE:
            problem = f"Tag value exceeds the maximum length of {MAXIMUM_VALUE} characters"
        elif key.lower().startswith("aws:"):
            problem = "Tag keys starting with 'aws:' are reserved for internal use"
        elif key in seen:
            problem = f"Duplicate tag key '{key}' specified."
        else:
            seen.add(key)
            continue
        raise AwsError("InvalidParameterValue", problem)


def check(call):
    if call.action == "CreateTags":
        _check_list(call.params["Tags"])
    check_specifications(call.action, call.params.get("TagSpecifications", []))


def check_specifications(action, specifications):
    seen = set()
    for specification in specifications:
        kind = specification.get("ResourceType")
        if kind is None or kind not in TAGGABLE.get(action, {kind}):
            message = f"'{kind}' is not a valid taggable resource type for this operation."
            raise Violation("InvalidParameterValue", message)
        if kind in seen:
            message = f"The same resource type may not be specified more than once: {kind}"
            raise Violation("InvalidParameterValue", message)
        if not specification.get("Tags"):
            raise Violation("InvalidParameterValue", "Tag specification must have at least one tag")
        seen.add(kind)
        _check_list(specification["Tags"])
