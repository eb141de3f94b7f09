# A Slurm cluster whose compute nodes start when jobs wait, and end when they are idle.
#
#   sky-launch stack create slurm.yaml
#   sky-launch ssh lab
#   sbatch -p gpu -N2 --gpus-per-node=1 --wrap 'srun nvidia-smi -L'
kind: slurm
name: lab

head:
  resources: {cpus: 4+, disk_size: 200}  # its disk holds /home

idle_time: 10m

queues:
  cpu:  # the first is the default
    compute:
      small:
        resources: {cpus: 8, disk_size: 50}
        max: 10

  gpu:
    time_limit: 2d
    compute:
      t4:
        resources: {accelerators: T4:1, use_spot: true}
        max: 8
      a10g:
        resources: {accelerators: A10G:4}
        static: 0
        max: 2
