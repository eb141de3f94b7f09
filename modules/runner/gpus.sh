#!/bin/sh
# Fails if a job would not get the NVIDIA GPUs that it pays for: gpus.sh COUNT CUDA
# CUDA is the oldest version that the job can use, or empty. Without this it would run on the CPU.
set -u

fail() {
    echo "sky-launch: $*" >&2
    exit 1
}

if ! command -v nvidia-smi >/dev/null; then
    [ -z "$2" ] || fail "the task needs CUDA $2, but this node has no NVIDIA driver"
    echo "sky-launch: this node has no NVIDIA driver, so its GPUs cannot be used" >&2
    exit 0
fi
found=$(nvidia-smi -L | grep -c '^GPU ')
[ "$found" -ge "$1" ] || fail "the task needs $1 GPUs, but the driver shows $found"
[ -n "$2" ] || exit 0

# From release 610 on, the banner says "KMD Version" and "CUDA UMD Version".
banner=$(nvidia-smi)
driver=$(echo "$banner" | sed -nE 's/.*(Driver|KMD) Version: *([0-9.]+).*/\2/p')
cuda=$(echo "$banner" | sed -nE 's/.*CUDA (UMD )?Version: *([0-9.]+).*/\2/p')
[ -n "$cuda" ] || fail "the task needs CUDA $2, and nvidia-smi does not say which the driver supports"
[ "$(printf '%s\n' "$2" "$cuda" | sort -V | head -n 1)" = "$2" ] ||
    fail "the task needs CUDA $2, but the driver, $driver, supports $cuda at most; use a newer image"
