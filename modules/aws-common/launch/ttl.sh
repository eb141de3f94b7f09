#!/bin/sh
# Runs the commands `halt` once `seconds` have passed since each boot. It needs no credentials and no
# launcher: the instance's shutdown behaviour says whether powering off stops or ends it.
set -u
: "${seconds:?}" "${halt:?}"
mkdir -p /var/lib/sky-launch
cat >/var/lib/sky-launch/wind-down <<'END'
getent passwd | while IFS=: read -r user _ _ _ _ home _; do
    [ ! -f "$home/.sky-launch/wind-down.sh" ] ||
        su -s /bin/sh -c 'cd && sh .sky-launch/wind-down.sh 120 ttl' "$user" </dev/null
done
END
halt="timeout -k 5 135 sh /var/lib/sky-launch/wind-down; $halt"

# A timer that counts from its own start begins anew at each reload of systemd. With the usual
# dependencies it would wait for sysinit.target, which waits for this script. The service has none
# either, so that a boot which hangs is ended too.
if [ -d /run/systemd/system ] &&
    systemd-run --no-block --unit=sky-launch-ttl --on-boot="$seconds" \
        --timer-property=AccuracySec=1s --timer-property=DefaultDependencies=no \
        --property=DefaultDependencies=no /bin/sh -c "$halt"; then
    exit 0
fi
setsid -f sh -c "sleep $seconds || exit; $halt" </dev/null >/dev/null 2>&1
