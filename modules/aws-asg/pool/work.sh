#!/bin/sh
# Installs pool-busy, and starts the pool's task under it as the login user.
set -eu
: "${user:?}" "${region:?}" "${group:?}" "${python:?}" "${program:?}" "${task:?}"
folder=/opt/sky-launch/pool

umask 022
mkdir -p "$folder" /usr/local/bin
printf %s "$program" | base64 -d | gunzip >"$folder/pool_busy.py"
touch "$folder/turn.lock" "$folder/holders.lock"
printf '#!/bin/sh\nexec %s %s %s %s "$@"\n' "$python" "$folder/pool_busy.py" "$region" "$group" \
    >/usr/local/bin/pool-busy
chmod 755 /usr/local/bin/pool-busy

# A reboot ends all work, and the protection would keep the idle machine for ever.
hooks=/var/lib/cloud/scripts/per-boot
mkdir -p "$hooks"
printf '#!/bin/sh\nexec setsid -f /usr/local/bin/pool-busy true </dev/null >/dev/null 2>&1\n' \
    >"$hooks/sky-launch-pool"
chmod 755 "$hooks/sky-launch-pool"

install -o "$user" -m 600 /dev/null "$folder/task.sh"
printf %s "$task" >"$folder/task.sh"

setsid -f su - "$user" -c "mkdir -p sky_workdir && cd sky_workdir && exec >../pool.log 2>&1 &&
    /usr/local/bin/pool-busy sh -e $folder/task.sh; echo \"The task ended with status \$?.\"" \
    </dev/null >/dev/null 2>&1
