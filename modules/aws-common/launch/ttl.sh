#!/bin/sh
# Powers a node off `seconds` after each boot. It needs no credentials and no launcher: the instance's
# shutdown behaviour says whether that stops or ends it.
set -u
: "${seconds:?}"

# A timer that counts from its own start begins anew at each reload of systemd.
if [ -d /run/systemd/system ] &&
    systemd-run --no-block --on-boot="$seconds" --timer-property=AccuracySec=1s systemctl poweroff; then
    exit 0
fi
# shellcheck disable=SC2016 # for the inner shell
setsid -f sh -c 'sleep "$1" && poweroff' sh "$seconds" </dev/null >/dev/null 2>&1
