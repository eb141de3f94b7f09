"""What a group does by itself, a moment after anything has changed: its processes."""

import time
from collections import Counter

from bed.gate.errors import AwsError
from bed.services.autoscaling import launches
from bed.services.autoscaling.model import Member, finish, groups_of
from bed.services.ec2 import lifecycle

REACTION = 0.1
FIRST_RETRY, LAST_RETRY = 1, 8
PROTECTED = "Could not scale to desired capacity because all remaining instances are protected "
DIFFERENCE = "in response to a difference between desired and actual capacity"


class Scaler:
    def __init__(self, group):
        self.group, self.region = group, group.region
        self._due, self._retry, self._not_before = False, FIRST_RETRY, 0

    def wake(self, at_once=False):
        """With `at_once` it does not wait out the pause that follows a failed launch."""
        if at_once:
            self._not_before = 0
        if not self._due:
            self._due = True
            self.region.cloud.later(REACTION, self._run)

    def _may(self, *processes):
        return not self.group.suspended.intersection(processes)

    def _run(self):
        self._due, group = False, self.group
        for member in list(group.members.values()):
            self._follow(member)
        if group.deleting:
            self._delete()
            return
        self._replace_unhealthy()
        self._scale_in()
        if self._may("Launch") and time.monotonic() >= self._not_before:
            self._scale_out()

    def _publish(self, member):
        paths = self.region.cloud.store("metadata").setdefault(member.id, {})
        target = "Terminated" if member.state == "Terminating" else "InService"
        paths["autoscaling/target-lifecycle-state"] = target

    def _follow(self, member):
        state = member.instance.state
        if member.state == "Terminating" and state == "terminated":
            finish(member.activity)
            del self.group.members[member.id]
        elif member.state == "Pending" and state == "running":
            finish(member.activity)
            member.state, self._retry = "InService", FIRST_RETRY
        elif member.state == "Pending" and state != "pending":
            message = (
                "Instance became unhealthy while waiting for instance to be in InService state. "
                f"Termination Reason: {member.instance.state_reason.message}"
            )
            finish(member.activity, "Cancelled", message)
            self.terminate(member, "an instance was taken out of service after a failed launch")
            self._back_off()
        elif member.state == "InService" and state != "running" and self._may("HealthCheck"):
            member.healthy = False

    def terminate(self, member, cause):
        if member.activity["StatusCode"] == "InProgress":
            finish(member.activity, "Cancelled")
        member.state = "Terminating"
        member.activity = self.group.begin(f"Terminating EC2 instance: {member.id}", cause)
        self._publish(member)
        if member.instance.state not in ("shutting-down", "terminated"):
            lifecycle.terminate(self.region, member.instance, lifecycle.BY_USER)
        self.wake()

    def _delete(self):
        group = self.group
        for member in group.capacity if self._may("Terminate") else ():
            self.terminate(member, "a user request force deleted the group")
        groups = groups_of(self.region.cloud, self.region.account, self.region.name)
        if not group.members and groups.get(group.name) is group:
            del groups[group.name]

    def _replace_unhealthy(self):
        """Protection from scale-in is no protection from this."""
        for member in self.group.capacity if self._may("ReplaceUnhealthy", "Terminate") else ():
            if not member.healthy:
                cause = "an instance was taken out of service in response to an EC2 health check"
                self.terminate(member, cause)

    def _surplus_market(self, count):
        """True if `count` members would have too many on spot, False on demand, else None."""
        group = self.group
        if "MixedInstancesPolicy" not in group.config:
            return None
        spot = sum(member.spot for member in group.capacity)
        on_demand, wanted = len(group.capacity) - spot, group.on_demand_among(count)
        return False if on_demand > wanted else True if spot > count - wanted else None

    def _victim(self, count):
        """The default termination policy or NewestInstance, for going down to `count` members."""
        capacity, surplus = self.group.capacity, self._surplus_market(count)
        filled = Counter(member.zone for member in capacity)

        newest_first = self.group.config["TerminationPolicies"][0] == "NewestInstance"

        def order(member):
            return (
                not member.replaced,
                member.spot != surplus,
                member.zone in self.group.config["AvailabilityZones"],
                -filled[member.zone],
                -capacity.index(member) if newest_first else int(member.template["Version"]),
            )

        return min((each for each in capacity if not each.protected), key=order, default=None)

    def _scale_in(self):
        group = self.group
        if not self._may("Terminate") or any(each.state == "Pending" for each in group.capacity):
            return
        while len(group.capacity) > group.desired:
            if victim := self._victim(group.desired):
                self.terminate(victim, f"an instance was taken out of service {DIFFERENCE}")
                continue
            message = PROTECTED + "from scale-in."
            if group.activities[-1].get("StatusMessage") != message:
                cause = f"the group reached equilibrium {DIFFERENCE}"
                finish(group.begin(message.rstrip("."), cause), "Cancelled", message)
            return

    def _scale_out(self):
        group, failed = self.group, {}
        while len(group.capacity) < group.desired:
            if not self._launch(self._next_is_spot(), failed):
                self._back_off()
                return
        if all(member.state == "InService" for member in group.members.values()):
            self._rebalance()

    def _next_is_spot(self):
        group = self.group
        if "MixedInstancesPolicy" not in group.config:
            return None
        on_demand = sum(not member.spot for member in group.capacity)
        return on_demand >= group.on_demand_among(group.desired)

    def _rebalance(self):
        """A successor comes first. Scaling in then ends the member that it replaces."""
        group = self.group
        if len(group.capacity) != group.desired or not self._may("Terminate"):
            return
        victim, zones = self._victim(group.desired), group.config["AvailabilityZones"]
        if victim is None:
            return
        filled = Counter(member.zone for member in group.capacity)
        better = [
            z for z in zones if victim.zone not in zones or filled[z] < filled[victim.zone] - 1
        ]
        if victim.spot == self._surplus_market(group.desired):
            victim.replaced = self._launch(not victim.spot, {})
        elif better and self._may("AZRebalance"):
            as_spot = victim.spot if "MixedInstancesPolicy" in group.config else None
            victim.replaced = self._launch(as_spot, {}, better)

    def _launch(self, as_spot, failed, zones=None):
        """Tries each choice that is not among those that have `failed`, and adds to those."""
        group, count = self.group, len(self.group.capacity)
        cause = f"an instance was started {DIFFERENCE}, increasing the capacity from {count}"
        choices = launches.choices(group, as_spot)
        choices = [each for each in choices if not zones or each.subnet.availability_zone in zones]
        for choice in (each for each in choices if each not in failed):
            try:
                instance, template = launches.launch(group, choice)
            except AwsError as error:
                failed[choice] = error
                # A mixed policy asks for all its choices at once.
                if as_spot is None or _none_is_sold(choice.subnet, choices, failed):
                    self._report(choice, error, cause)
                continue
            self._admit(instance, template, choice, cause)
            return True
        if not choices:
            self._report(None, AwsError("InvalidSubnetID", "The subnet ID does not exist"), cause)
        elif as_spot is not None:
            telling = min(choices, key=lambda each: failed[each].code == "Unsupported")
            if failed[telling].code != "Unsupported":
                self._report(telling, failed[telling], cause)
        return False

    def _report(self, choice, error, cause):
        activity = self.group.begin("Launching a new EC2 instance", cause, **_place(choice))
        finish(activity, "Failed", launches.explain(self.group, choice, error))

    def _admit(self, instance, template, choice, cause):
        group = self.group
        activity = group.begin(
            f"Launching a new EC2 instance: {instance.id}", cause, **_place(choice)
        )
        member = Member(
            instance, template, group.config["NewInstancesProtectedFromScaleIn"], activity
        )
        group.members[member.id] = member
        self.region.extras[member.id].on_transition = self.wake
        self._publish(member)

    def _back_off(self):
        self._not_before = time.monotonic() + self._retry
        self.region.cloud.later(self._retry, self.wake)
        self._retry = min(2 * self._retry, LAST_RETRY)


def _none_is_sold(subnet, choices, failed):
    """Whether the subnet's zone has turned out to have none of the group's types."""
    there = (each for each in choices if each.subnet is subnet)
    return all(each in failed and failed[each].code == "Unsupported" for each in there)


def _place(choice):
    subnet = choice and choice.subnet
    return {"Subnet ID": subnet.id, "Availability Zone": subnet.availability_zone} if subnet else {}
