"""DynamoDB's resource type."""

from bed.cfn.resource import Resource, resource_type

# Each has a call of its own.
SWITCHES = {
    "TimeToLiveSpecification": "UpdateTimeToLive",
    "PointInTimeRecoverySpecification": "UpdateContinuousBackups",
}


@resource_type("AWS::DynamoDB::Table")
class Table(Resource):
    service = "dynamodb"
    replaced_by = ("KeySchema",)

    def create(self):
        params = self.fit("CreateTable", "Tags", "SSESpecification")
        params |= {"TableName": self.name("TableName"), "Tags": self.tag_list()}
        table = self.call("CreateTable", **params)["TableDescription"]
        self.id, self.attributes = table["TableName"], {"Arn": table["TableArn"]}
        self._switch()

    def update(self, old):
        self.only_changed(old, "Tags", *SWITCHES)
        if tags := self.tag_list():
            self.call("TagResource", ResourceArn=self.attributes["Arn"], Tags=tags)
        self._switch()

    def delete(self):
        self.call("DeleteTable", TableName=self.id)

    def _switch(self):
        for name in SWITCHES.keys() & self.properties.keys():
            self.call(SWITCHES[name], **self.fit(SWITCHES[name]) | {"TableName": self.id})
