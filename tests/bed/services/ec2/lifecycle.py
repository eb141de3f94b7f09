"""An instance's states, each of which lasts a moment, and the actions that move between them."""

import time

from moto.core.utils import utcnow
from moto.ec2.models.instances import InstanceState, StateReason

from bed.gate.errors import AwsError
from bed.services import kms
from bed.services.ec2 import plan, spot, types
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, new_public_address

CODES = {
    "pending": 0,
    "running": 16,
    "shutting-down": 32,
    "terminated": 48,
    "stopping": 64,
    "stopped": 80,
}
SHUTDOWN_SECONDS = 20
BY_USER = "Client.UserInitiatedShutdown"
REASONS = {
    BY_USER: "User initiated shutdown",
    "Client.InstanceInitiatedShutdown": "Instance initiated shutdown",
    "Client.InternalError": "Client error on launch",
    "Client.InvalidKMSKey.InvalidState": "The KMS key provided is in an incorrect state",
    "Client.VolumeLimitExceeded": "Volume limit exceeded",
    "Server.InsufficientInstanceCapacity": "Insufficient capacity.",
    "Server.SpotInstanceShutdown": "Spot instance shutdown",
    "Server.SpotInstanceTermination": "Spot instance termination",
}


def state_of(instance):
    return {"Code": CODES[instance.state], "Name": instance.state}


def _enter(region, instance, state, reason=None):
    instance._state = InstanceState(state, CODES[state])
    region.extras[instance.id].transitions += 1
    if watcher := region.extras[instance.id].on_transition:
        watcher()
    if reason:
        instance.state_reason = StateReason(f"{reason}: {REASONS.get(reason, 'Failed')}", reason)
        cause = "User initiated" if reason.startswith("Client") else "Service initiated"
        instance._reason = f"{cause} ({utcnow():%Y-%m-%d %H:%M:%S} GMT)"


def _then(region, instance, seconds, step):
    """Takes a step later, unless something else has moved the instance by then."""
    extra = region.extras[instance.id]
    seen = extra.transitions
    region.cloud.later(seconds, lambda: extra.transitions == seen and step())


def _once_down(region, instance, seconds, step):
    """The same, but EC2 gives a real node's system a while to shut itself down first."""
    deadline = time.monotonic() + SHUTDOWN_SECONDS

    def look():
        if region.extras[instance.id].system_is_up and time.monotonic() < deadline:
            _then(region, instance, 0.1, look)
        else:
            step()

    _then(region, instance, seconds, look)


def begin(region, instance, call=None):
    """Makes an instance pending. The faults of `call` may doom it, or its disks' keys."""
    _enter(region, instance, "pending")
    instance.state_reason, instance._reason, instance.launch_time = StateReason(), "", utcnow()
    doom = call and call.ordered("die")
    if call and not all(kms.serves_disks(call, k) for k in region.extras[instance.id].disk_keys):
        doom = "Client.InvalidKMSKey.InvalidState"
    lifetime = call.ordered("reclaim_after") if call and instance.lifecycle == "spot" else None

    def run():
        _enter(region, instance, "running")
        primary = instance.nics[0]
        if region.extras[instance.id].auto_public and not primary.public_ip:
            primary.public_ip = new_public_address()
        spot.follow(region, instance)
        if lifetime is not None:
            _then(region, instance, lifetime, lambda: reclaim(region, instance))

    end = stop if call and call.action == "StartInstances" else terminate
    step = (lambda: end(region, instance, doom)) if doom else run
    _then(region, instance, region.cloud.settings.pending, step)


def stop(region, instance, reason):
    def finish():
        _enter(region, instance, "stopped")
        if not any(each.eni is instance.nics[0] for each in region.backend.addresses):
            instance.nics[0].public_ip = None
        spot.follow(region, instance)

    _enter(region, instance, "stopping", reason)
    _once_down(region, instance, region.cloud.settings.stopping, finish)


def terminate(region, instance, reason):
    def finish():
        nics = list(instance.nics.values())
        for address in region.backend.addresses:
            if address.eni in nics:
                address.eni = address.instance = address.association_id = None
        instance.terminate()
        for nic in nics:
            nic.public_ip = nic.instance = nic.attachment_id = None
            nic.status = "available"
        _enter(region, instance, "terminated", reason)
        if successor := spot.follow(region, instance):
            begin(region, successor)

    _enter(region, instance, "shutting-down", reason)
    _once_down(region, instance, region.cloud.settings.shutting_down, finish)


def power_off(region, instance):
    """The machine has shut itself down."""
    end = stop if instance.instance_initiated_shutdown_behavior == "stop" else terminate
    end(region, instance, "Client.InstanceInitiatedShutdown")


def reclaim(region, instance):
    if instance.lifecycle != "spot" or instance.state not in ("pending", "running"):
        raise ValueError(f"{instance.id} is not a live spot instance")
    if spot.is_persistent(region, instance):
        stop(region, instance, "Server.SpotInstanceShutdown")
    else:
        terminate(region, instance, "Server.SpotInstanceTermination")


def within_quota(region, call, name, market, least, most):
    """Returns how many instances the vCPU quota admits, or refuses if that is under `least`."""
    quota = call.ordered("vcpu_quota")
    if quota is None or market == "capacity-block":
        return most
    used = sum(
        types.vcpus(each.instance_type)
        for each in region.instances.values()
        if each.state in ("pending", "running")
        and (each.lifecycle or "on-demand") == market
        and types.quota_class(each.instance_type) == types.quota_class(name)
    )
    room = (quota - used) // types.vcpus(name)
    if room >= least:
        return min(room, most)
    if market == "spot":
        raise AwsError("MaxSpotInstanceCountExceeded", "Max spot instance count exceeded")
    raise AwsError(
        "VcpuLimitExceeded",
        f"You have requested more vCPU capacity than your current vCPU limit of {quota} allows "
        "for the instance bucket that the specified instance type belongs to.",
    )


def _named(call, verb, allowed):
    """The instances of a call. One that is unknown or in the wrong state spoils it for all."""
    region = Region.of(call)
    found = [region.instance(key) for key in dict.fromkeys(call.params["InstanceIds"])]
    for instance in found:
        if instance.state not in allowed:
            message = f"The instance '{instance.id}' is not in a state from which it can be {verb}."
            raise AwsError("IncorrectInstanceState", message)
    return region, found


def _move(found, states, step):
    changes = []
    for instance in found:
        before = state_of(instance)
        if instance.state in states:
            step(instance)
        after = state_of(instance)
        changes.append({"InstanceId": instance.id, "PreviousState": before, "CurrentState": after})
    return changes


def _protected(instance, verb, attribute):
    advice = f"Modify its '{attribute}' instance attribute and try again."
    message = f"The instance '{instance.id}' may not be {verb}. {advice}"
    return AwsError("OperationNotPermitted", message)


@SERVICE.action("StartInstances")
def start_instances(call):
    region, found = _named(call, "started", ("stopped", "pending", "running"))
    stopped = [instance for instance in found if instance.state == "stopped"]
    for instance in stopped:
        name, market = instance.instance_type, instance.lifecycle or "on-demand"
        if market == "spot" and not spot.may_start(region, instance):
            message = f"The spot request of '{instance.id}' does not allow it to be started."
            raise AwsError("IncorrectSpotRequestState", message)
        plan.check_offered(region, name, instance._placement.zone)
        alike = sum(each.instance_type == name for each in stopped)
        within_quota(region, call, name, market, alike, alike)
    return {"StartingInstances": _move(found, ("stopped",), lambda each: begin(region, each, call))}


@SERVICE.action("StopInstances")
def stop_instances(call):
    region, found = _named(call, "stopped", ("running", "stopping", "stopped"))
    for instance in found:
        if instance.disable_api_stop:
            raise _protected(instance, "stopped", "disableApiStop")
        if instance.lifecycle == "spot" and not spot.is_persistent(region, instance):
            raise AwsError(
                "UnsupportedOperation",
                f"You can't stop the Spot Instance '{instance.id}' because it is associated with "
                "a one-time Spot Instance request.",
            )
    return {"StoppingInstances": _move(found, ("running",), lambda e: stop(region, e, BY_USER))}


@SERVICE.action("TerminateInstances")
def terminate_instances(call):
    region, found = _named(call, "terminated", CODES)
    for instance in found:
        if instance.disable_api_termination:
            raise _protected(instance, "terminated", "disableApiTermination")
        if instance.disable_api_stop:
            raise _protected(instance, "terminated", "disableApiStop")
    live = ("pending", "running", "stopping", "stopped")
    return {"TerminatingInstances": _move(found, live, lambda e: terminate(region, e, BY_USER))}


@SERVICE.action("RebootInstances")
def reboot_instances(call):
    region, found = _named(call, "rebooted", ("running",))
    for instance in found:
        region.extras[instance.id].reboots += 1
    return {}
