"""The rates at which AWS throttles an account, as (burst, refill a second) for each action.

EC2's are from "Request throttling for the Amazon EC2 API" in its developer guide.
"""

EC2_REQUESTS = {
    "Describe*": (100, 20),
    "Get*": (100, 20),
    "RunInstances": (5, 2),
    "StartInstances": (5, 2),
    "TerminateInstances": (100, 5),
    **dict.fromkeys(
        ("Authorize*", "Create*", "Delete*", "Import*", "Modify*", "Revoke*", "Stop*", "Update*"),
        (50, 5),
    ),
}
EC2_INSTANCES = {
    "RunInstances": (1000, 2),
    "StartInstances": (1000, 2),
    "StopInstances": (1000, 20),
    "TerminateInstances": (1000, 20),
}
# We have no published figures for these, so each action gets a tight bucket that we chose.
OTHER_SERVICES = ("autoscaling", "cloudformation", "pricing", "service-quotas", "ssm")
ASSUMED = (10, 5)


def impose(bed):
    for action, rate in EC2_REQUESTS.items():
        bed.inject(action, service="ec2", rate=rate)
    for action, rate in EC2_INSTANCES.items():
        bed.inject(action, service="ec2", rate=rate, per_instance=True)
    for service in OTHER_SERVICES:
        bed.inject(service=service, rate=ASSUMED)
