"""The faults that tests order: which calls they strike, and holding those calls."""

import threading
import time
from fnmatch import fnmatchcase

from bed.gate.errors import AwsError

EFFECTS = (
    *("error", "lose_reply", "hold", "delay", "rate", "expire_key"),
    *("hide", "omit_addresses", "vcpu_quota", "die", "reclaim_after"),
)
MESSAGES = {
    "AuthFailure": "AWS was not able to validate the provided access credentials",
    "DependencyViolation": "resource {GroupId} has a dependent object",
    "ExpiredToken": "The security token included in the request is expired",
    "InsufficientInstanceCapacity": (
        "We currently do not have sufficient {instance_type} capacity in the Availability Zone "
        "you requested ({zone}). Our system will be working on provisioning additional capacity."
    ),
    "InsufficientFreeAddressesInSubnet": (
        "There are not enough free addresses in the subnet to satisfy the requested number of "
        "instances."
    ),
    "MaxSpotInstanceCountExceeded": "Max spot instance count exceeded",
    "PendingVerification": (
        "Your request for accessing resources in this region is being validated, and you will not "
        "be able to launch additional resources in this region until the validation is complete."
    ),
    "VcpuLimitExceeded": (
        "You have requested more vCPU capacity than your current vCPU limit of 0 allows for the "
        "instance bucket that the specified instance type belongs to."
    ),
    "RequestLimitExceeded": "Request limit exceeded.",
    "UnauthorizedOperation": (
        "You are not authorized to perform this operation. User: {arn} is not authorized to "
        "perform: {service}:{action} because no identity-based policy allows the "
        "{service}:{action} action."
    ),
    "Unsupported": (
        "Your requested instance type ({instance_type}) is not supported in your requested "
        "Availability Zone ({zone})."
    ),
}


def fits(pattern, value):
    """Whether a value holds all that a pattern does. Text is a glob; None means absent."""
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(fits(pattern[k], value.get(k)) for k in pattern)
    if isinstance(pattern, list):
        return isinstance(value, list) and all(any(fits(p, v) for v in value) for p in pattern)
    if isinstance(pattern, str):
        return isinstance(value, str) and fnmatchcase(value, pattern)
    return pattern == value


class Fault:
    def __init__(self, order):
        if all(getattr(order, name) is None or getattr(order, name) is False for name in EFFECTS):
            raise ValueError(f"a fault needs one of {', '.join(EFFECTS)}")
        if order.hold not in (None, "before", "after"):
            raise ValueError("hold must be 'before' or 'after'")
        if order.market not in (None, "spot", "on-demand", "capacity-block"):
            raise ValueError("market must be 'spot', 'on-demand' or 'capacity-block'")
        if order.count is None and (order.hold or order.lose_reply or order.expire_key):
            order.count = 1
        self.order = order
        self._changed = threading.Condition()
        self._seen = self._hits = self._unfinished = 0
        self._shown = None
        self._ended = self._drop = False
        self._buckets = {}

    def strikes(self, call, facts):
        """Decides on a call, and counts it. A struck call must be passed to `finish`."""
        order = self.order
        wanted = {name: getattr(order, name) for name in facts}
        if (
            self._ended
            or not fits({name: glob for name, glob in wanted.items() if glob}, facts)
            or not fits(order.params or {}, call.params)
            or (order.unless and fits(order.unless, call.params))
        ):
            return False
        self._seen += 1
        if self._seen <= order.skip or self._hits == order.count:
            return False
        if order.rate and self._take_token(call):
            return False
        with self._changed:
            self._hits += 1
            self._unfinished += 1
        return True

    def _take_token(self, call):
        burst, refill = self.order.rate
        bucket, now = (call.key and call.key.account, call.region, call.action), time.monotonic()
        tokens, then = self._buckets.get(bucket, (burst, now))
        tokens = min(burst, tokens + (now - then) * refill)
        instances = call.params.get("MaxCount") or len(call.params.get("InstanceIds", ()))
        cost = instances if self.order.per_instance else 1
        self._buckets[bucket] = (tokens - cost if tokens >= cost else tokens, now)
        return tokens >= cost

    def error(self, call, facts):
        """The error that a struck call gets, or None."""
        code = self.order.error
        if code is None:
            return AwsError("throttled", "Rate exceeded") if self.order.rate else None
        words = {"GroupId": None, "arn": call.key and call.key.arn} | call.params | facts
        message = MESSAGES.get(code, "The call to {action} failed.").format_map(words)
        return AwsError(code, self.order.message or message, self.order.status)

    def hold(self, line):
        """Blocks until the test releases the call; returns whether it is to go on."""
        with self._changed:
            self._shown = line
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._ended)
            return not self._drop

    def finish(self, line):
        with self._changed:
            self._unfinished -= 1
            if not self.order.hold:
                self._shown = line
            self._changed.notify_all()

    def count_hits(self):
        return self._hits

    def wait(self, timeout):
        with self._changed:
            if not self._changed.wait_for(lambda: self._shown, timeout):
                raise TimeoutError(f"no call met this fault in {timeout} s: {self.order}")
            return self._shown

    def end(self, drop):
        with self._changed:
            self._ended, self._drop = True, drop
            self._changed.notify_all()

    def release(self, drop):
        """Ends the fault, and waits for held calls so that the test then sees their effect."""
        self.end(drop)
        with self._changed:
            self._changed.wait_for(lambda: not (self.order.hold and self._unfinished), 5)
