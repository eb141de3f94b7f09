"""Eventual consistency: on a test's order, new ids stay unknown for a while."""

import time

from bed.services.ec2.region import not_found

# For each creating action: the prefix of what it makes, and the members that name it.
CREATED = {
    "RunInstances": ("i", {"InstanceId"}),
    "CreateSecurityGroup": ("sg", {"GroupId"}),
    "ImportKeyPair": ("key", {"KeyPairId", "KeyName"}),
    "CreateKeyPair": ("key", {"KeyPairId", "KeyName"}),
    "CreateLaunchTemplate": ("lt", {"LaunchTemplateId", "LaunchTemplateName"}),
    "AllocateAddress": ("eipalloc", {"AllocationId"}),
    "CreateVolume": ("vol", {"VolumeId"}),
    "CreateSubnet": ("subnet", {"SubnetId"}),
    "CreateVpc": ("vpc", {"VpcId"}),
}


def _texts(value, member=""):
    """Yields every string in a document, after the name of its member."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _texts(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from _texts(child, member)
    elif isinstance(value, str):
        yield member, value


def hide_new(region, call, result):
    if (seconds := call.ordered("hide")) and call.action in CREATED:
        prefix, members = CREATED[call.action]
        for member, text in _texts(result):
            if member in members:
                region.hidden_until[text] = (time.monotonic() + seconds, prefix, member)


def _hidden(region, call):
    now = time.monotonic()
    entries = {} if call.observed else region.hidden_until
    return {text: entry[1:] for text, entry in entries.items() if entry[0] > now}


def refuse_hidden(region, call):
    hidden = _hidden(region, call)
    for member, text in _texts(call.params) if hidden else ():
        if text not in hidden or member in ("Value", "Values"):
            continue
        prefix, named_by = hidden[text]
        creates_it = CREATED.get(call.action, ("",))[0] == prefix
        if not creates_it and (named_by.endswith("Id") or member.startswith(named_by)):
            raise not_found(prefix, text)


def test_of(region, call):
    """Returns a function that says whether the caller may see a listed item."""
    hidden = _hidden(region, call)
    return lambda item: not any(item.get(member) == text for text, (_, member) in hidden.items())
