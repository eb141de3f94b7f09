#!/bin/sh
# Installs the discovery program, runs it once, and leaves it watching, from this boot on. It comes
# after assignments of `user`, `options`, as quoted words, and `program`, as base64 of gzip. A master
# also has the `gateway` that goes with it, and the path of what runs `before_halt`.
set -eu
folder=/opt/deeplearning
watcher=/var/lib/cloud/scripts/per-boot/deeplearning

mkdir -p "$folder" "${watcher%/*}"
echo "${program:?}" | base64 -d | gunzip >"$folder/discover.py"
cat >"$folder/discover" <<END
#!/bin/sh
set -a
. /etc/environment
unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_PROFILE # they would hide the role
exec /opt/sky-launch/python $folder/discover.py ${options:?} "\$@"
END
cat >"$watcher" <<END
#!/bin/sh
setsid -f $folder/discover --watch </dev/null >>/var/log/deeplearning.log 2>&1
END
chmod 755 "$folder/discover" "$watcher"
if [ -n "${gateway-}" ]; then
    printf '#!/bin/sh\nexec timeout 60 %s --delete-gateway %s\n' "$folder/discover" "$gateway" |
        install -D /dev/stdin "${before_halt:?}"
fi

# A command over ssh reads no profile, and a kept connection has the environment of its start.
home=$(getent passwd "${user:?}" | cut -d : -f 6)
profile=/etc/profile.d/deeplearning.sh
[ ! -s "$home/.bashrc" ] || sed -i "1i [ ! -r $profile ] || . $profile" "$home/.bashrc"

trap '"$watcher"' EXIT
"$folder/discover"
