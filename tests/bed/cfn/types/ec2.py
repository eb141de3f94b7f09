"""What EC2's resource types share."""

from bed.cfn.resource import Resource
from bed.gate.errors import AwsError


class Ec2Resource(Resource):
    """Most take one call to make and one to delete, which these members name."""

    service = "ec2"
    noun = None  # of CreateNOUN and DeleteNOUN; its id is NOUNId

    @property
    def ec2(self):
        from bed.services.ec2.region import Region  # the services import this package

        return Region.get(self.cloud, self.account, self.region)

    def take(self, resource_id, tagged=None):
        """Records the id, and tags the resource as only AWS itself can."""
        self.id = resource_id
        self.ec2.backend.create_tags([tagged or resource_id], self.tags(system=True))

    def create(self):
        result = self.call(f"Create{self.noun}", **self.fit(f"Create{self.noun}"))
        described = result.get(self.noun, result)
        self.take(described[f"{self.noun}Id"])
        self.attributes = {name: value for name, value in described.items() if value is not None}

    def update(self, old):
        self.only_changed(old, "Tags")
        self.ec2.backend.tags[self.id].clear()
        self.take(self.id)

    def users(self):
        """Whatever keeps it from being deleted, where moto does not look."""
        return []

    def delete(self):
        def attempt():
            if self.users():
                message = f"The resource '{self.id}' has dependencies and cannot be deleted."
                raise AwsError("DependencyViolation", message)
            self.call(f"Delete{self.noun}", **{f"{self.noun}Id": self.id})

        yield from self.once_free(attempt)
