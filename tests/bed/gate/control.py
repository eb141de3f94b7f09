"""The gate's side of `bed.api`: each public method of Control is one order from a test."""

import ipaddress
import json
import traceback
from fnmatch import fnmatchcase

from bed import services
from bed.gate import backend
from bed.gate.cloud import LOCK, Cloud
from bed.gate.faults import Fault
from bed.nodes.fleet import Fleet
from bed.services.ec2 import images, instances, inventory, lifecycle
from bed.services.ec2.region import Region, find_instance
from bed.standins.server import timestamp


class Control:
    def __init__(self, image, no_nodes):
        self.cloud = Cloud()
        self._fleet = Fleet(image, no_nodes)
        self.reset(nodes=self._fleet.why_not() is None)

    def obey(self, method, arguments, keywords):
        if method == "fault":  # these wait for requests, which need the lock
            number, name, *rest = arguments
            return getattr(self.cloud.faults[number], name)(*rest)
        with LOCK:
            return getattr(self, method)(*arguments, **keywords)

    def tick(self):
        """Moves on whatever waits for time to pass."""
        with LOCK:
            try:
                self.cloud.run_timers()
                self._fleet.notice_exits()
            except Exception:
                self.cloud.violations.append(f"the test bed failed:\n{traceback.format_exc()}")

    def reset(self, nodes):
        self.cloud.closed = True
        for fault in self.cloud.faults:
            fault.end(drop=True)
        backend.reset()
        self.cloud = Cloud()
        self._fleet.serve(self.cloud if nodes else None, real=nodes == "real")

    def why_no_nodes(self, real=False):
        return self._fleet.why_not(real)

    def settings(self):
        return self.cloud.settings

    def configure(self, **settings):
        if "caller_address" in settings:
            ipaddress.IPv4Address(settings["caller_address"])
        for name, value in settings.items():
            setattr(self.cloud.settings, name, value)
        self.cloud.on_change()

    def requests(self):
        return list(self.cloud.log)

    def clear_requests(self):
        self.cloud.log.clear()

    def take_violations(self):
        taken, self.cloud.violations = self.cloud.violations, []
        return taken

    def inject(self, order):
        models = [service.model for service in services.BY_SIGNING_NAME.values()]
        actions = (name for model in models for name in model.operation_names)
        if order.action and not any(fnmatchcase(name, order.action) for name in actions):
            raise ValueError(f"no covered service has an action {order.action}")
        self.cloud.faults.append(Fault(order))
        return len(self.cloud.faults) - 1

    def add_key(self, account, **details):
        return self.cloud.keys.add(account, **details)

    def expire_key(self, access_key):
        self.cloud.keys.expire(access_key)

    def add_image(self, account, region, name, **details):
        spec = images.Spec(name, **{"owner": account} | details)
        return images.register(Region.get(self.cloud, account, region).backend, spec)

    def remove_default_vpc(self, account, region):
        Region.get(self.cloud, account, region).remove_default_vpc()

    def instance(self, instance_id):
        return instances.describe(*find_instance(self.cloud, instance_id))

    def reclaim(self, instance_id, notice):
        region, instance = find_instance(self.cloud, instance_id)
        if not notice:
            lifecycle.reclaim(region, instance)
            self.cloud.on_change()
            return
        if instance.lifecycle != "spot":
            raise ValueError(f"{instance_id} is not a spot instance")
        when = timestamp(self.cloud.now() + notice)
        self.cloud.store("metadata").setdefault(instance_id, {}).update(
            {
                "spot/instance-action": json.dumps({"action": "terminate", "time": when}),
                "spot/termination-time": when,
            }
        )
        self.cloud.later(
            notice, lambda: instance.state == "running" and lifecycle.reclaim(region, instance)
        )

    def inventory(self):
        found = inventory.take(self.cloud)
        for service in services.BY_SIGNING_NAME.values():
            for lister in service.listers:
                found |= lister(self.cloud)
        return found

    def denials(self):
        return list(self.cloud.denials)

    def node_reaches(self, address, service):
        with LOCK:
            return self._fleet.reaches(address, service)

    def function_runs(self):
        return list(self.cloud.store("function runs").values())

    def join_vpc(self, account, region, vpc_id, groups):
        return self._fleet.join_vpc(Region.get(self.cloud, account, region), vpc_id, groups)

    def node_pid(self, instance_id):
        return self._fleet.pid_of(instance_id)
