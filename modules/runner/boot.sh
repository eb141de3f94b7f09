#!/bin/sh
# What a node starts by itself: boot.sh [watch]
# After a boot that is the watchdog, if it has ever had an autostop, and the `ready` hooks.
set -u
cd || exit

if [ -e .sky-launch/autostop ]; then
    setsid -f sh -c 'sh .sky-launch/watchdog.sh && exec sh .sky-launch/halt.sh' </dev/null >/dev/null 2>&1
fi
if [ $# -eq 0 ]; then
    setsid -f sh .sky-launch/hooks.sh ready </dev/null >.sky-launch/hooks.log 2>&1
fi
