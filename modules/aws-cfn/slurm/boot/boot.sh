#!/bin/bash
# The start of every node's user data. Assignments come before it, and head-boot.sh or
# compute-boot.sh after it, which define `give_up`.
set -euo pipefail
set -a
# shellcheck source=/dev/null
. /etc/environment
set +a
unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_PROFILE # they would hide the role
programs=/opt/sky-launch/slurm
doing=booting

# What is said last on the console becomes part of the reason for a failure.
say() {
    doing=$1
    echo "sky-launch: $doing"
}

on_exit() {
    [ $? -ne 0 ] || return 0
    set +e
    sleep 1 # cloud-init copies the output to its log
    local reason
    reason="$doing failed: $(tail -n 3 /var/log/cloud-init-output.log | tac | sed '/^sky-launch: /,$d' | tac)"
    echo "sky-launch: ${reason//$'\n'/ }"
    give_up "$reason"
}

# From `sources`, if set, or else from the image's own. No service is started meanwhile.
install_packages() {
    local apt=(apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3) attempt
    export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
    if ! command -v apt-get >/dev/null; then
        echo "the image is neither Ubuntu nor Debian"
        return 1
    fi
    if [ -n "${sources-}" ]; then
        echo "$sources" >/etc/apt/sky-launch-slurm.list
        apt+=(-o Dir::Etc::SourceList=sky-launch-slurm.list -o Dir::Etc::SourceParts=-)
    fi
    [ ! -e /usr/sbin/policy-rc.d ] || mv /usr/sbin/policy-rc.d{,.kept}
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
    # The image's own updates may hold the lock of the lists, for which apt does not wait.
    for attempt in 1 2 3 4; do
        "${apt[@]}" update && break
        sleep $((attempt * attempt))
    done
    "${apt[@]}" install --yes --no-install-recommends -o Dpkg::Use-Pty=0 "$@" >/dev/null
    rm /usr/sbin/policy-rc.d
    [ ! -e /usr/sbin/policy-rc.d.kept ] || mv /usr/sbin/policy-rc.d{.kept,}
}

# install_slurm PROGRAM PROGRAM PACKAGE...: an image that has both programs is left as it is.
install_slurm() {
    say "installing Slurm"
    if ! command -v "$1" >/dev/null || ! command -v "$2" >/dev/null; then
        install_packages "${@:3}" slurm-client munge
    fi
}

mkdir -p "$programs"
