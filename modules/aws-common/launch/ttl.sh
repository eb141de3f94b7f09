#!/bin/sh
# Powers a node off `seconds` after each boot. It needs no credentials and no launcher: the instance's
# shutdown behaviour says whether that stops or ends it.
set -u
: "${seconds:?}"
halt='[ ! -x /var/lib/sky-launch/before-halt ] || /var/lib/sky-launch/before-halt; poweroff'

# A timer that counts from its own start begins anew at each reload of systemd.
if [ -d /run/systemd/system ] &&
    systemd-run --no-block --on-boot="$seconds" --timer-property=AccuracySec=1s /bin/sh -c "$halt"; then
    exit 0
fi
setsid -f sh -c "sleep $seconds || exit; $halt" </dev/null >/dev/null 2>&1
