# GPU and Inferentia capacity for an ECS cluster: sky-launch ecs apply --dryrun ecs.yaml
# Machines start when tasks need them, and end when they have none.
cluster: inference
namespace: local # the default Cloud Map namespace, for Service Connect

providers:
  # Tasks that name no provider come here.
  - name: gpu
    resources: {instance_type: g4dn.xlarge, disk_size: 100}
    max: 1
    weight: 1
    user_data: echo hello

  # With a weight of 0, only tasks that ask for `inference-inf1` do.
  - name: inf1
    resources: {instance_type: inf1.2xlarge}
    max: 1
    weight: 0
