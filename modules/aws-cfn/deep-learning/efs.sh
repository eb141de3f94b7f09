#!/bin/sh
# Mounts the cluster's file system, from this boot on. It comes after assignments of `server`,
# `folder` and `user`.
set -eu
options=nfsvers=4.1,rsize=1048576,wsize=1048576,hard,timeo=600,retrans=2,noresvport

if ! command -v mount.nfs4 >/dev/null; then
    if command -v apt-get >/dev/null; then
        # The image's own updates may hold the lock of the lists, for which apt does not wait.
        for pause in 1 4 9 16; do
            apt-get -q update && break
            sleep "$pause"
        done
        DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=300 install nfs-common
    else
        dnf -qy install nfs-utils
    fi
fi
mkdir -p "${folder:?}"
echo "${server:?}:/ $folder nfs4 $options,_netdev,nofail 0 0" >>/etc/fstab

# A new mount target takes a while to answer.
tries=20
until mount "$folder"; do
    tries=$((tries - 1))
    [ "$tries" -gt 0 ] || exit 1
    sleep 5
done
[ -n "$(ls -A "$folder")" ] || chown "${user:?}:" "$folder"
