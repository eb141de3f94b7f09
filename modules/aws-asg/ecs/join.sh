#!/bin/sh
# Has the ECS agent join the cluster. It runs after the user's scripts, which may have written the
# same file, and comes after assignments of `cluster`, `gpu` and `spot`.
set -eu
config=/etc/ecs/ecs.config

# suggest NAME VALUE: unless the user has set it.
suggest() {
    grep -q "^$1=" "$config" || echo "$1=$2" >>"$config"
}

mkdir -p /etc/ecs
touch "$config"
sed -i '/^ECS_CLUSTER=/d' "$config"
[ -z "$(tail -c 1 "$config")" ] || echo >>"$config"
echo "ECS_CLUSTER=${cluster:?}" >>"$config"

suggest ECS_AWSVPC_BLOCK_IMDS true
[ "${gpu:?}" = false ] || suggest ECS_ENABLE_GPU_SUPPORT true
[ "${spot:?}" = false ] || suggest ECS_ENABLE_SPOT_INSTANCE_DRAINING true

# The agent runs in a container, and takes its proxy from this file alone.
proxy=$(sed -n 's/^HTTP_PROXY=//p' /etc/environment)
if [ -n "$proxy" ]; then
    suggest HTTP_PROXY "$proxy"
    suggest NO_PROXY "$(sed -n 's/^NO_PROXY=//p' /etc/environment),/var/run/docker.sock"
fi
