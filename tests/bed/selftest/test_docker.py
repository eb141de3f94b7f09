"""The stand-in for Docker."""

from bed.api import wait_until


def test_a_container_has_its_own_files_and_outlives_its_client(nodes):
    parameter = "/aws/service/ecs/optimized-ami/amazon-linux-2023/recommended/image_id"
    image = nodes.client("ssm").get_parameter(Name=parameter)["Parameter"]["Value"]
    reply = nodes.client("ec2").run_instances(
        ImageId=image, InstanceType="m6i.large", MinCount=1, MaxCount=1
    )
    node = nodes.wait_for_boot(reply["Instances"][0]["InstanceId"])["InstanceId"]

    def works(command):
        return nodes.run_on_node(node, f"su ec2-user -c '{command}'", check=False).returncode == 0

    assert not works("docker pull private.test/app") and works("docker pull app")
    assert not works("docker create --name=box --gpus=all --entrypoint=sleep app 600")
    assert works("docker create --name=box --entrypoint=sleep app 600")
    assert not works("docker exec box true") and works("docker start box")
    assert works("docker exec box touch /inside") and not works("ls /inside")
    assert not works("OUTER=1 docker exec box printenv OUTER")

    assert works("setsid -f docker exec box sleep 601 >/dev/null 2>&1")
    wait_until(lambda: works('pgrep -fx "sleep 601"'), "the process")
    assert works('kill -9 $(pgrep -u ec2-user -f "/usr/bin/[d]ocker exec")')
    assert works('pgrep -fx "sleep 601"')
