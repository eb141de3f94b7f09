"""VPCs, and the subnets, gateways, routes and addresses in them."""

from bed.cfn.resource import Failed, resource_type
from bed.cfn.types.ec2 import Ec2Resource
from bed.gate.errors import AwsError


@resource_type("AWS::EC2::VPC")
class Vpc(Ec2Resource):
    noun = "Vpc"

    def create(self):
        super().create()
        for name in ("EnableDnsSupport", "EnableDnsHostnames"):
            if name in self.properties:
                value = {"Value": self.properties[name]}
                self.call("ModifyVpcAttribute", VpcId=self.id, **{name: value})
        group = self.ec2.backend.get_default_security_group(self.id)
        self.attributes["DefaultSecurityGroup"] = group.id

    def users(self):
        groups = [each for each in self.ec2.groups.values() if each.name != "default"]
        return [each for each in (*groups, *self.ec2.subnets.values()) if each.vpc_id == self.id]

    def delete(self):
        yield from super().delete()
        self.ec2.backend.groups.pop(self.id, None)  # moto leaves the default group


@resource_type("AWS::EC2::Subnet")
class Subnet(Ec2Resource):
    noun = "Subnet"

    def create(self):
        super().create()
        if self.properties.get("MapPublicIpOnLaunch"):
            value = {"Value": True}
            self.call("ModifySubnetAttribute", SubnetId=self.id, MapPublicIpOnLaunch=value)

    def users(self):
        return [each for each in self.ec2.backend.enis.values() if each.subnet.id == self.id]


@resource_type("AWS::EC2::InternetGateway")
class InternetGateway(Ec2Resource):
    noun = "InternetGateway"


@resource_type("AWS::EC2::RouteTable")
class RouteTable(Ec2Resource):
    noun = "RouteTable"


@resource_type("AWS::EC2::VPCGatewayAttachment")
class GatewayAttachment(Ec2Resource):
    def create(self):
        self.call("AttachInternetGateway", **self.fit("AttachInternetGateway"))
        self.id = f"IGW|{self.properties['VpcId']}"

    def _detach(self):
        vpc = self.properties["VpcId"]
        for interface in self.ec2.backend.enis.values():
            if interface.subnet.vpc_id == vpc and interface.public_ip:
                message = f"Network {vpc} has some mapped public address(es)."
                raise AwsError("DependencyViolation", message)
        self.call("DetachInternetGateway", **self.fit("DetachInternetGateway"))

    def delete(self):
        yield from self.once_free(self._detach)


@resource_type("AWS::EC2::Route")
class Route(Ec2Resource):
    def create(self):
        table = self.properties["RouteTableId"]
        gateway = self.ec2.backend.internet_gateways.get(self.properties.get("GatewayId"))
        if gateway and gateway.vpc is None:
            raise Failed(f"route table {table} and gateway {gateway.id} are in different networks")
        self.call("CreateRoute", **self.fit("CreateRoute"))
        self.id = f"{table}|{self.properties.get('DestinationCidrBlock')}"

    def delete(self):
        self.call("DeleteRoute", **self.fit("DeleteRoute"))


@resource_type("AWS::EC2::SubnetRouteTableAssociation")
class RouteTableAssociation(Ec2Resource):
    def create(self):
        self.id = self.call("AssociateRouteTable", **self.properties)["AssociationId"]

    def delete(self):
        self.call("DisassociateRouteTable", AssociationId=self.id)


@resource_type("AWS::EC2::EIP")
class Address(Ec2Resource):
    def create(self):
        address = self.call("AllocateAddress", Domain="vpc")
        self.take(address["PublicIp"], tagged=address["AllocationId"])
        self.attributes = address
        if instance := self.properties.get("InstanceId"):
            self.call("AssociateAddress", AllocationId=address["AllocationId"], InstanceId=instance)

    def delete(self):
        allocation = self.attributes["AllocationId"]
        (address,) = self.call("DescribeAddresses", AllocationIds=[allocation])["Addresses"]
        if "InstanceId" in self.properties and address.get("AssociationId"):
            self.call("DisassociateAddress", AssociationId=address["AssociationId"])
        self.call("ReleaseAddress", AllocationId=allocation)


@resource_type("AWS::EC2::EIPAssociation")
class AddressAssociation(Ec2Resource):
    def create(self):
        self.id = self.call("AssociateAddress", **self.fit("AssociateAddress"))["AssociationId"]

    def delete(self):
        self.call("DisassociateAddress", AssociationId=self.id)


@resource_type("AWS::EC2::NatGateway")
class NatGateway(Ec2Resource):
    noun = "NatGateway"

    def create(self):
        before = set(self.ec2.backend.enis)
        super().create()
        self.interfaces = set(self.ec2.backend.enis) - before

    def delete(self):
        """moto leaves the gateway's interface, with its address."""
        yield from super().delete()
        for address in self.ec2.backend.addresses:
            if address.eni and address.eni.id in self.interfaces:
                self.ec2.backend.disassociate_address(association_id=address.association_id)
        for interface in self.interfaces:
            self.ec2.backend.enis.pop(interface, None)


@resource_type("AWS::EC2::VPCEndpoint")
class Endpoint(Ec2Resource):
    noun = "VpcEndpoint"

    def delete(self):
        self.call("DeleteVpcEndpoints", VpcEndpointIds=[self.id])
