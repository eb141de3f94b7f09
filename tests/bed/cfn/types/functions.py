"""The resource types of Lambda, and of the rules that invoke its functions."""

import io
import zipfile

from bed.cfn.resource import Resource, resource_type
from bed.gate.errors import NotInBed


@resource_type("AWS::Lambda::Function")
class Function(Resource):
    service = "lambda"

    def _code(self):
        if self.properties["Code"].keys() != {"ZipFile"}:
            raise NotInBed("a function whose code is not inline")
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            files.writestr("index.py", self.properties["Code"]["ZipFile"])
        return archive.getvalue()

    def create(self):
        params = self.fit("CreateFunction", "Code", "Tags")
        params |= {"FunctionName": self.name("FunctionName", 64), "Tags": self.tags() or None}
        made = self.call("CreateFunction", **params, Code={"ZipFile": self._code()})
        self.id, self.attributes = made["FunctionName"], {"Arn": made["FunctionArn"]}

    def update(self, old):
        params = self.fit("UpdateFunctionConfiguration") | {"FunctionName": self.id}
        self.call("UpdateFunctionConfiguration", **params)
        self.call("UpdateFunctionCode", FunctionName=self.id, ZipFile=self._code())
        self.call("TagResource", Resource=self.attributes["Arn"], Tags=self.tags())

    def delete(self):
        self.call("DeleteFunction", FunctionName=self.id)


@resource_type("AWS::Lambda::Permission")
class Permission(Resource):
    service = "lambda"

    def create(self):
        name = self.name(limit=100)
        self.call("AddPermission", **self.fit("AddPermission"), StatementId=name)
        self.id = name

    def delete(self):
        function = self.properties["FunctionName"]
        self.call("RemovePermission", FunctionName=function, StatementId=self.id)


@resource_type("AWS::Events::Rule")
class Rule(Resource):
    service = "events"

    def create(self):
        name = self.id or self.name("Name", 64)
        params = self.fit("PutRule", "Tags") | {"Name": name, "Tags": self.tag_list()}
        self.attributes = {"Arn": self.call("PutRule", **params)["RuleArn"]}
        self.id = name
        if self.properties.get("Targets"):
            self.call("PutTargets", Rule=name, **self.fit("PutTargets"))

    def update(self, old):
        self._remove_targets(old)
        self.create()

    def delete(self):
        self._remove_targets(self.properties)
        self.call("DeleteRule", Name=self.id)

    def _remove_targets(self, properties):
        if names := [target["Id"] for target in properties.get("Targets", [])]:
            self.call("RemoveTargets", Rule=self.id, Ids=names)
