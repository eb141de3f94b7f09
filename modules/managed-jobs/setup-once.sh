#!/bin/bash
# Runs a task's setup, which is in sky_setup, unless this node has finished it before. Few setups
# can run twice, and the nodes that outlive a recovery are asked to again.
sky_done=$HOME/.sky-launch-setup-done
[ ! -e "$sky_done" ] || exit 0
printf %s "${sky_setup?}" >"$sky_done.sh" || exit
"$BASH" "$sky_done.sh" && : >"$sky_done"
