"""The watchdog counts its sleeps, so a `sleep` that hurries is a fake clock."""

import shlex

# Each of the watchdog's ticks is counted in the node's home.
FAST_SLEEP = """
case $1 in
5) echo >>"$HOME/ticks"; set -- 0.02 ;;
3) set -- 1.5 ;;
esac
exec {} "$@"
"""
TICKS_IN_A_MINUTE = 12


def hurry(nodes, instance):
    script = shlex.quote("#!/bin/sh" + FAST_SLEEP.format("/opt/sleep"))
    nodes.wait_for_boot(instance)
    nodes.run_on_node(
        instance,
        f"cp /usr/bin/sleep /opt/sleep; echo {script} >/opt/fast; chmod 755 /opt/fast;"
        "mv /opt/fast /usr/bin/sleep",
    )
