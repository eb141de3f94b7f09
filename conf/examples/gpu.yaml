# One node with the cheapest of three GPUs. `sky-launch offers gpu.yaml` shows what it would get.

name: gpu

resources:
  accelerators: {T4:1, L4:1, A10G:1}

run: |
  nvidia-smi
