# Two nodes that greet each other. On this machine:
#
#   sky-launch -c hello --infra local hello.yaml
#
# and with a GPU each, in the cloud:
#
#   sky-launch -c hello --gpus T4:1 hello.yaml

name: hello
num_nodes: 2

envs:
  GREETING: Hello

setup: |
  echo "Setting up node $SKYPILOT_SETUP_NODE_RANK"

run: |
  echo "$GREETING from node $SKYPILOT_NODE_RANK of $SKYPILOT_NUM_NODES," \
    "with $SKYPILOT_NUM_GPUS_PER_NODE GPUs. The head is $(head -n 1 <<<"$SKYPILOT_NODE_IPS")."
