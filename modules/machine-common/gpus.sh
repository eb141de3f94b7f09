#!/bin/sh
# Fails if a task would not get its accelerators, and so run on the CPU: gpus.sh MAKER COUNT [CUDA]
# CUDA is the oldest version that the task can use. `place` may name where this runs.
set -u
maker=$1 wanted=$2 oldest=${3-} found=0 complaint=''

fail() {
    echo "sky-launch: $*" >&2
    exit 1
}

count() {
    for device; do
        [ ! -e "$device" ] || found=$((found + 1))
    done
}

case $maker in
nvidia)
    if command -v nvidia-smi >/dev/null; then
        said=$(nvidia-smi -L 2>&1)
        found=$(echo "$said" | grep -c '^GPU ')
        [ "$found" -gt 0 ] || complaint=$(echo "$said" | head -n 1)
    elif [ -z "$oldest" ] && /sbin/ldconfig -p 2>/dev/null | grep -q 'libcuda\.so\.1 '; then
        count /dev/nvidia[0-9]* # some images ask NVIDIA's container toolkit for the library alone
    else
        fail "the task needs $wanted GPUs${oldest:+ and CUDA $oldest}, but ${place:-this node} has no NVIDIA driver"
    fi
    ;;
aws) count /dev/neuron[0-9]* ;;
amd) [ ! -d /dev/dri ] || count /sys/bus/pci/drivers/amdgpu/0* ;;
habana) count /dev/accel/accel[0-9]* /dev/hl[0-9]* ;;
*) exit 0 ;;
esac
[ "$maker" = aws ] && kind='Neuron devices' || kind=GPUs
[ "$found" -ge "$wanted" ] ||
    fail "the task needs $wanted $kind, but the driver shows $found${place:+ in $place}${complaint:+ ($complaint)}"
[ -n "$oldest" ] || exit 0

# From release 610 on, the banner says "KMD Version" and "CUDA UMD Version".
banner=$(nvidia-smi)
driver=$(echo "$banner" | sed -nE 's/.*(Driver|KMD) Version: *([0-9.]+).*/\2/p')
cuda=$(echo "$banner" | sed -nE 's/.*CUDA (UMD )?Version: *([0-9.]+).*/\2/p')
[ -n "$cuda" ] || fail "the task needs CUDA $oldest, and nvidia-smi does not say which the driver supports"
[ "$(printf '%s\n' "$oldest" "$cuda" | sort -V | head -n 1)" = "$oldest" ] ||
    fail "the task needs CUDA $oldest, but the driver, $driver, supports $cuda at most; use a newer image"
