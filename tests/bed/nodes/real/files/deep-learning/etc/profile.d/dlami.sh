# shellcheck shell=sh disable=SC2086
# The folders that AWS's Deep Learning images put in front of every program's own libraries.
export LD_LIBRARY_PATH=/opt/amazon/efa/lib:/opt/amazon/openmpi/lib:/opt/amazon/ofi-nccl/lib:/usr/local/cuda-12.9/lib:/usr/local/cuda-12.9/lib64:/usr/local/cuda-12.9:/usr/local/cuda-12.9/targets/x86_64-linux/lib/:/usr/local/cuda-12.9/extras/CUPTI/lib64:/usr/local/lib:/usr/lib:$LD_LIBRARY_PATH
export PATH=/opt/amazon/openmpi/bin:/opt/amazon/efa/bin:/usr/local/cuda-12.9/bin:$PATH
