#!/bin/sh
# Installs the discovery program, runs it once, and leaves it watching, from this boot on. It comes
# after assignments of `user`, `options`, as quoted words, and `program`, as base64 of gzip.
set -eu
folder=/opt/deeplearning
watcher=/var/lib/cloud/scripts/per-boot/deeplearning

mkdir -p "$folder" "${watcher%/*}"
echo "${program:?}" | base64 -d | gunzip >"$folder/discover.py"
cat >"$folder/discover" <<END
#!/bin/sh
set -a
. /etc/environment
exec /opt/sky-launch/python $folder/discover.py ${options:?} "\$@"
END
cat >"$watcher" <<END
#!/bin/sh
setsid -f $folder/discover --watch </dev/null >>/var/log/deeplearning.log 2>&1
END
chmod 755 "$folder/discover" "$watcher"

# A command over ssh reads no profile, and a kept connection has the environment of its start.
home=$(getent passwd "${user:?}" | cut -d : -f 6)
profile=/etc/profile.d/deeplearning.sh
[ ! -s "$home/.bashrc" ] || sed -i "1i [ ! -r $profile ] || . $profile" "$home/.bashrc"

trap '"$watcher"' EXIT
"$folder/discover"
