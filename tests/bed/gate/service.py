"""What a file in services/ builds on: a service, its actions, and one call to it."""

import contextlib
from dataclasses import dataclass, field

import botocore.session
from botocore.exceptions import DataNotFoundError
from botocore.model import OperationModel

from bed.gate import backend
from bed.gate.access import Access
from bed.gate.cloud import Cloud
from bed.gate.errors import Violation
from bed.gate.protocols import Ec2, Json, Query
from bed.gate.rest import RestJson, RestXml
from bed.records import Key

SESSION = botocore.session.get_session()
PROTOCOLS = {protocol.name: protocol for protocol in (Query, Ec2, Json, RestJson, RestXml)}


class Service:
    """A covered service. Actions that have no handler go to moto, checked and paged."""

    def __init__(self, name, protocol=None):
        self.name = name
        self.model = SESSION.get_service_model(name)
        spoken = self.model.metadata.get("protocols", [self.model.protocol])
        known = protocol or next(PROTOCOLS[each] for each in spoken if each in PROTOCOLS)
        self.protocol = known(self.model)
        self.iam_prefix = self.model.signing_name
        self.handlers, self.describers, self.listers = {}, {}, []
        self.paginators = {}
        with contextlib.suppress(DataNotFoundError):
            loader = SESSION.get_component("data_loader")
            self.paginators = loader.load_service_model(name, "paginators-1")["pagination"]

    def action(self, *names):
        """Decorates a handler, which takes a Call and returns what boto3 would."""

        def register(handler):
            self.handlers.update(dict.fromkeys(names, handler))
            return handler

        return register

    def access(self, *names):
        """Decorates a function that yields each Access that a Call needs. Without names it serves
        the actions that have no other."""

        def register(describer):
            self.describers.update(dict.fromkeys(names or [None], describer))
            return describer

        return register

    def accesses(self, call):
        describer = self.describers.get(call.action, self.describers.get(None))
        return describer(call) if describer else [Access()]

    def inventory(self, lister):
        """Decorates a function that takes the Cloud and returns entries for `Bed.inventory`."""
        self.listers.append(lister)
        return lister

    def operation(self, action):
        if action not in self.model.operation_names:
            message = f"The action {action} is not valid for this web service."
            raise Violation("unknown action", message)
        return self.model.operation_model(action)

    def handle(self, call):
        return self.handlers.get(call.action, Call.moto)(call)

    def facts(self, call):
        """The call's zone, instance_type and market, where it has them, for faults to match."""
        return {}

    def page_limit(self, call):
        """The most items on a page when the caller sets no limit; None if AWS would not page."""
        return 50

    def check_page_limit(self, call):
        """Refuses a caller's page limit for reasons that the model does not state."""

    def last_token(self, call):
        """The token that comes with the last page."""
        return None


@dataclass
class Call:
    """A request that has passed the gate's checks. `key` is None for an unsigned action."""

    cloud: Cloud
    service: Service
    operation: OperationModel
    params: dict
    region: str
    key: Key | None
    orders: list = field(default_factory=list)

    @property
    def action(self):
        return self.operation.name

    @property
    def observed(self):
        """Whether it comes from a test's own client."""
        return self.key is not None and self.key.observer

    def arn(self, resource, region=None, account=None):
        """The ARN of a resource of this service, by default in the caller's region and account."""
        region = self.region if region is None else region
        account = self.key.account if account is None else account
        return f"arn:{self.key.partition}:{self.service.iam_prefix}:{region}:{account}:{resource}"

    def ordered(self, effect):
        """What the faults that struck this call say for a member of Order, or None."""
        values = (getattr(order, effect) for order in self.orders)
        return next((value for value in values if value is not None), None)

    def moto(self):
        """Has moto carry out the call with `params` as they now stand."""
        return backend.invoke(self)
