"""Security groups: which one a cluster gets, who is let in, and what is left alone."""


def groups_of(bed, name="dev"):
    """The rules of each group of a cluster's head, as {group name: {(from, to, source)}}."""
    tag = {"Key": "sky-launch:cluster", "Value": name}
    head = next(each for each in bed.instances() if tag in each["Tags"])
    return {group["GroupName"]: rules(bed, group["GroupId"]) for group in head["SecurityGroups"]}


def rules(bed, group_id):
    [group] = bed.client("ec2").describe_security_groups(GroupIds=[group_id])["SecurityGroups"]
    return {
        (rule.get("FromPort"), rule.get("ToPort"), "self" if source == group_id else source)
        for rule in group["IpPermissions"]
        for source in (
            *(each["CidrIp"] for each in rule["IpRanges"]),
            *(each["CidrIpv6"] for each in rule["Ipv6Ranges"]),
            *(each["GroupId"] for each in rule["UserIdGroupPairs"]),
        )
    }


def basics(*sources):
    return {(None, None, "self"), *((22, 22, source) for source in sources)}


def test_ports_go_into_the_clusters_own_group_and_open_to_the_caller(aws, bed):
    aws.launch("--ports", "22,8080,9000-9010")
    me = f"{bed.caller_address}/32"
    assert list(groups_of(bed).values()) == [basics(me) | {(8080, 8080, me), (9000, 9010, me)}]
    aws.down()
    assert aws.left() == ["key"]


def test_one_clusters_sources_do_not_open_another(aws, bed):
    aws.launch(name="private")
    aws.launch("--ports-from", "0.0.0.0/0", "--ports-from", "2001:DB8::1/32", name="public")
    assert list(groups_of(bed, "private").values()) == [basics(f"{bed.caller_address}/32")]
    assert list(groups_of(bed, "public").values()) == [basics("0.0.0.0/0", "2001:db8::/32")]


def test_an_unknown_address_never_means_the_world(aws, bed, monkeypatch):
    monkeypatch.setenv("SKY_LAUNCH_CHECKIP_URL", "http://127.0.0.1:1/")
    assert "aws.ingress_cidrs" in aws.launch(code=1)
    assert aws.writes() == []


def test_start_lets_a_new_address_in(aws, bed):
    aws.launch()
    aws.run("stop", "-y", "dev")
    bed.set_caller_address("203.0.113.99")
    aws.run("start", "-y", "dev")
    [found] = groups_of(bed).values()
    assert (22, 22, "203.0.113.99/32") in found


def test_ports_on_a_live_cluster_get_a_group_beside_the_shared_one(aws, bed):
    aws.launch("--num-nodes", "2")
    shared = groups_of(bed)
    aws.launch("--num-nodes", "2", "--ports", "8080")
    groups = groups_of(bed)
    [own] = groups.keys() - shared.keys()
    assert groups == shared | {own: {(8080, 8080, f"{bed.caller_address}/32")}}
    assert [len(each["SecurityGroups"]) for each in bed.instances()] == [2, 2]
    aws.down()
    assert aws.left() == ["key", "shared-group"]


def test_two_first_launches_share_the_key_and_the_group(aws, bed):
    held = bed.inject("CreateSecurityGroup", hold="before")
    with aws.launching(name="slow") as slow:
        held.wait()
        aws.launch(name="quick")
        held.release()
        assert slow.wait(30) == 0
    assert groups_of(bed, "slow") == groups_of(bed, "quick")
    assert "InvalidGroup.Duplicate" in [line.error for line in bed.requests()]


def test_a_named_group_is_made_and_kept_and_closed_by_the_last_one_out(aws, bed):
    aws.settings(security_group_name="team *", ingress_cidrs=["10.0.0.0/8"])
    aws.launch("--ports", "80", name="one")
    aws.launch("--ports", "81", name="two")
    group_id = bed.instances()[0]["SecurityGroups"][0]["GroupId"]
    opened = basics("10.0.0.0/8") | {(80, 80, "10.0.0.0/8"), (81, 81, "10.0.0.0/8")}
    assert groups_of(bed, "one") == {"team *": opened}
    aws.down("one")
    assert rules(bed, group_id) == opened
    assert "security group team *" in aws.down("two")
    assert rules(bed, group_id) == basics("10.0.0.0/8")


def test_somebody_elses_group_is_never_changed(aws, bed):
    ec2 = bed.client("ec2")
    elsewhere = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ec2.create_security_group(GroupName="corp", Description="another VPC", VpcId=elsewhere)
    theirs = ec2.create_security_group(GroupName="Corp", Description="theirs")["GroupId"]
    before = bed.inventory()
    bed.inject("RunInstances", error="InsufficientInstanceCapacity", count=2)

    aws.settings(security_group_name="corp")
    assert aws.launch("--ports", "8080").count("left as they are") == 1
    assert [group["GroupId"] for group in bed.instances()[0]["SecurityGroups"]] == [theirs]
    aws.down()
    assert before.items() <= bed.inventory().items()
    assert set(aws.writes()) == {"ImportKeyPair", "RunInstances", "TerminateInstances"}


def test_a_live_cluster_keeps_to_the_group_that_it_was_launched_with(aws, bed):
    aws.launch()
    aws.settings(security_group_name="team")
    aws.launch("--ports", "8080")
    assert "team" not in groups_of(bed) and len(groups_of(bed)) == 2
    aws.down()
    assert aws.left() == ["key", "shared-group"]
