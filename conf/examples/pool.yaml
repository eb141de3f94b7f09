# A pool of workers, one on demand and the rest on spot:
#
#   sky-launch pool create render pool.yaml --max 8 --on-demand-base 1
#
# Each machine runs `setup` and `run` once it has booted, and is busy until they end.
num_nodes: 2

resources:
  accelerators: [L4:1, A10G:1]
  use_spot: true
  disk_size: 100

envs:
  QUEUE: frames

run: |
  nvidia-smi
  echo "taking work from $QUEUE"
