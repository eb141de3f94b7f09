"""Takes one HTTP request through the checks, the faults and its service, to a reply."""

import time
import traceback

from bed import layout, services
from bed.gate import authorization, backend, paging, regions, signature
from bed.gate.cloud import LOCK
from bed.gate.errors import AwsError, NotInBed, Violation
from bed.gate.service import Call
from bed.records import Request

READ_ONLY = ("Describe", "Get", "Head", "List")
NO_FACTS = {"zone": None, "instance_type": None, "market": None}


class Dropped(Exception):
    """The connection is to be cut without a reply."""


class Exchange:
    """One request. It holds the lock only while it works, never while a fault keeps it waiting."""

    def __init__(self, cloud, request):
        self.cloud, self.request = cloud, request
        self.line = Request(request.connection, time.time())
        self.protocol = services.BY_SIGNING_NAME["sts"].protocol  # for errors, until we know
        self.struck = []

    def answer(self):
        """Returns the reply, or None if the connection is to be cut."""
        try:
            reply = self._serve()
        except Dropped:
            reply = None
        except AwsError as error:
            reply = self._refuse(error)
        except Exception:
            reply = self._refuse(NotInBed(f"this request:\n{traceback.format_exc(-4)}"))
        self.line.status = reply and reply.status
        for fault in self.struck:
            fault.finish(self.line)
        return reply

    def _refuse(self, error):
        code, status = error.resolve(self.protocol.name)
        self.line.error = code
        if isinstance(error, Violation):
            where = " ".join(filter(None, [self.line.service, self.line.action]))
            self.cloud.violations.append(f"{where or 'request'}: {code}: {error.message}")
        reply = self.protocol.error(code, error.message, status)
        reply.headers |= error.headers
        return reply

    def _serve(self):
        request, line = self.request, self.line
        observed = f"Credential={layout.OBSERVER_PREFIX}" in request.headers.get(
            "Authorization", ""
        )
        if not observed:
            self.cloud.log.append(line)
        claim = signature.read_claim(request)
        if claim:
            line.service, line.region = claim.service, claim.region
            line.access_key = claim.access_key
        service = services.find(claim, request)
        if service is None and observed:
            return self._pass_to_moto(claim)
        if service is None:
            raise NotInBed(f"the service {line.service or 'that this unsigned request is for'}")
        self.protocol, line.service = service.protocol, service.name
        line.action = self.protocol.action(request)
        operation = service.operation(line.action)
        line.params = self.protocol.params(request, operation)
        key = self._authenticate(claim, operation)
        line.caller = key and key.arn
        # Handlers may change their parameters, so they get a copy of their own.
        params = self.protocol.params(request, operation)
        call = Call(self.cloud, service, operation, params, line.region or layout.REGION, key)
        result = self._carry_out(call) if observed else self._carry_out_with_faults(call)
        return self.protocol.result(operation, result)

    def _pass_to_moto(self, claim):
        """Lets tests set up, in plain moto, what a service that is not covered would hold."""
        request, account = self.request, self.cloud.keys.find(claim.access_key).account
        parts = request.method, request.target, request.headers, request.body
        with LOCK:
            return backend.send(claim.service, claim.region, account, *parts)

    def _authenticate(self, claim, operation):
        if operation.auth_type == "none" or operation.auth == ["smithy.api#noAuth"]:
            return None
        if claim is None and self.protocol.name == "s3":  # a bucket may be public
            return None
        if claim is None:
            raise Violation("unsigned", "The request is not signed.")
        key = self.cloud.keys.find(claim.access_key)
        if key:
            signature.verify(self.request, claim, key.secret_key)
        if (
            key is None
            or key.token != self.request.headers.get("X-Amz-Security-Token")
            or not regions.accepts(claim.region, key, self.cloud.settings)
        ):
            ec2 = "AWS was not able to validate the provided access credentials"
            other = "The security token included in the request is invalid."
            raise AwsError("unknown key", ec2 if self.protocol.name == "ec2" else other)
        if not key.observer:
            signature.check_clock(self.request, self.cloud.now())
        self._check_expiry(key)
        return key

    def _check_expiry(self, key):
        if key.expires is not None and key.expires <= time.time():
            other = "The security token included in the request is expired"
            message = "Request has expired." if self.protocol.name == "ec2" else other
            raise AwsError("expired key", message)

    def _carry_out(self, call):
        with LOCK:
            if self.cloud.closed:
                raise Dropped
            self.cloud.run_timers()
            authorization.check(call)
            result = paging.serve(call)
            if not call.action.startswith(READ_ONLY):
                self.cloud.on_change()
            return result

    def _carry_out_with_faults(self, call):
        facts = self._find_faults(call)
        time.sleep(sum(order.delay or 0 for order in call.orders))
        self._hold("before")
        if call.key and any(order.expire_key for order in call.orders):
            self.cloud.keys.expire(call.key.access_key)
            self._check_expiry(call.key)
        try:
            self._raise_ordered_error(call, facts, after=False)
            result = self._carry_out(call)
            self._raise_ordered_error(call, facts, after=True)
        except Violation:
            raise
        except AwsError:
            self._delay_or_lose_reply(call)
            raise
        self._delay_or_lose_reply(call)
        return result

    def _find_faults(self, call):
        with LOCK:
            if self.cloud.closed:
                raise Dropped
            facts = NO_FACTS | call.service.facts(call)
            facts |= {"service": call.service.name, "action": call.action, "region": call.region}
            facts["sender"] = "client " + (call.key.arn if call.key else "")
            self.struck = [fault for fault in self.cloud.faults if fault.strikes(call, facts)]
        call.orders = [fault.order for fault in self.struck]
        return facts

    def _raise_ordered_error(self, call, facts, after):
        for fault in self.struck:
            if fault.order.after == after and (error := fault.error(call, facts)):
                raise error

    def _hold(self, moment):
        for fault in self.struck:
            if fault.order.hold == moment and not fault.hold(self.line):
                raise Dropped

    def _delay_or_lose_reply(self, call):
        self._hold("after")
        if any(order.lose_reply for order in call.orders):
            raise Dropped
