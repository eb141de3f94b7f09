# shellcheck shell=bash
# A compute node's user data: learns its name, mounts the head's folders, and runs compute.sh.
# The instance ends when it powers off.

# An orderly shutdown, or a sync, would wait for the folders of a head that is gone.
power_off='poweroff --force --no-sync'

give_up() {
    sleep 1 # for its last words to reach the console
    $power_off
}

mount_from_head() { # FOLDER OPTIONS
    echo "$head_address:$1 $1 nfs4 $2,hard,_netdev 0 0" >>/etc/fstab
    mount "$1"
}

trap on_exit EXIT
# The head ends a node that hangs at boot, but the head may be gone.
setsid -f bash -c "sleep ${patience?}; [ -e /run/sky-slurm-joined ] || $power_off" </dev/null &>/dev/null
install_slurm slurmd mount.nfs slurmd nfs-common

say "waiting for its name in the table ${table?}"
row=$(/opt/sky-launch/python -c "${program?}" "${region?}" "$table")
# shellcheck disable=SC2034 # compute.sh uses them
read -r node head head_address domain <<<"$row"

# The head booted first, so it has usually stopped when this node's lifetime ends.
install -D /dev/stdin "${before_halt?}" <<END
#!/bin/sh
timeout 30 bash -c ': </dev/tcp/$head_address/2049' || $power_off
END

say "mounting the folders of the head at $head_address"
mount_from_head "${programs?}" ro
mount_from_head /home rw
# shellcheck source=/dev/null
. "$programs/compute.sh"
touch /run/sky-slurm-joined
