"""Buckets, parameters and log groups."""

import json

from bed.cfn.resource import Resource, resource_type
from bed.gate.errors import AwsError, NotInBed

# For each list of a notification configuration: its targets' property, the API's list and member.
NOTIFIED = {
    "QueueConfigurations": ("Queue", "QueueConfigurations", "QueueArn"),
    "LambdaConfigurations": ("Function", "LambdaFunctionConfigurations", "LambdaFunctionArn"),
    "TopicConfigurations": ("Topic", "TopicConfigurations", "TopicArn"),
}
# Nothing in the bed would act on these.
INERT = {"BucketEncryption", "LifecycleConfiguration", "OwnershipControls"}
PUT = {
    "VersioningConfiguration": "PutBucketVersioning",
    "PublicAccessBlockConfiguration": "PutPublicAccessBlock",
}


def _notifications(given):
    def converted(entry, target, member):
        rules = entry.get("Filter", {}).get("S3Key", {}).get("Rules")
        only = {"Filter": {"Key": {"FilterRules": rules}}} if rules else {}
        return {member: entry[target], "Events": [entry["Event"]]} | only

    return {
        listed: [converted(entry, target, member) for entry in given[name]]
        for name, (target, listed, member) in NOTIFIED.items()
        if name in given
    }


@resource_type("AWS::S3::Bucket")
class Bucket(Resource):
    service = "s3"

    def create(self):
        name = self.name("BucketName", 63, lower=True)
        if any(each["Name"] == name for each in self.call("ListBuckets")["Buckets"]):
            self.id, self.foreign = name, True
            raise AwsError("BucketAlreadyOwnedByYou", f"{name} already exists", 409)
        place = None if self.region == "us-east-1" else {"LocationConstraint": self.region}
        self.call("CreateBucket", Bucket=name, CreateBucketConfiguration=place)
        self.id = name
        self.attributes = {
            "Arn": f"arn:{self.partition}:s3:::{name}",
            "DomainName": f"{name}.s3.amazonaws.com",
            "RegionalDomainName": f"{name}.s3.{self.region}.amazonaws.com",
        }
        self.update({})

    def update(self, old):
        known = {*INERT, *PUT, "BucketName", "Tags", "NotificationConfiguration"}
        for name in self.properties.keys() - known:
            raise NotInBed(f"the property {name} of a bucket")
        for name in PUT.keys() & self.properties.keys():
            self.call(PUT[name], Bucket=self.id, **{name: self.properties[name]})
        if tags := self.tag_list():
            self.call("PutBucketTagging", Bucket=self.id, Tagging={"TagSet": tags})
        wanted = self.properties.get("NotificationConfiguration", {})
        if wanted != old.get("NotificationConfiguration", {}):
            self.call(
                "PutBucketNotificationConfiguration",
                Bucket=self.id,
                NotificationConfiguration=_notifications(wanted),
            )

    def delete(self):
        self.call("DeleteBucket", Bucket=self.id)


@resource_type("AWS::S3::BucketPolicy")
class BucketPolicy(Resource):
    service = "s3"

    def create(self):
        bucket, policy = self.properties["Bucket"], self.properties["PolicyDocument"]
        text = policy if isinstance(policy, str) else json.dumps(policy)
        self.call("PutBucketPolicy", Bucket=bucket, Policy=text)
        self.id = bucket

    def update(self, old):
        self.create()

    def delete(self):
        self.call("DeleteBucketPolicy", Bucket=self.id)


@resource_type("AWS::SSM::Parameter")
class Parameter(Resource):
    service = "ssm"

    def _put(self, name, **more):
        self.call("PutParameter", Name=name, **self.fit("PutParameter", "Name", "Tags"), **more)
        self.id = name
        self.attributes = {key: self.properties[key] for key in ("Type", "Value")}

    def create(self):
        self._put(self.name("Name"), Tags=self.tag_list())

    def update(self, old):
        self._put(self.id, Overwrite=True)

    def delete(self):
        self.call("DeleteParameter", Name=self.id)


@resource_type("AWS::Logs::LogGroup")
class LogGroup(Resource):
    """The bed keeps no logs, so this is only a name."""

    def create(self):
        self.id = self.name("LogGroupName")
        self.attributes = {"Arn": self.arn("logs", f"log-group:{self.id}:*")}

    def update(self, old):
        pass
