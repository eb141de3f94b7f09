#!/bin/sh
# Ends a compute node whose head has not answered for PATIENCE seconds, as nobody else would.
now() {
    cut -d . -f 1 /proc/uptime
}

heard=$(now)
while sleep $((${PATIENCE?} / 30 + 1)); do
    if timeout 30 scontrol ping 2>/dev/null | grep -q 'is UP'; then
        heard=$(now)
    elif [ $(($(now) - heard)) -ge "$PATIENCE" ]; then
        echo "sky-launch: the head has not answered for $PATIENCE s" >&2
        # An orderly shutdown, or a sync, would wait for the head's folders for ever.
        poweroff --force --no-sync
    fi
done
