# shellcheck shell=bash
# What head.sh and compute.sh share.

# "23.11", from "slurm-wlm 23.11.4".
slurm_release() { # PROGRAM
    "$1" -V | grep -oE '[0-9]+\.[0-9]+' | head -n 1
}

# Lets a node's name stand without its domain.
search_domain() { # DOMAIN
    if [ -d /run/systemd/resolve ]; then
        mkdir -p /etc/systemd/resolved.conf.d
        printf '[Resolve]\nDomains=%s\n' "$1" >/etc/systemd/resolved.conf.d/sky-launch.conf
        systemctl restart systemd-resolved
    else
        echo "search $1 $(sed -n 's/^search //p' /etc/resolv.conf | tail -n 1)" >>/etc/resolv.conf
    fi
}

# Runs the user's commands, which the stack holds in base64, as root.
run_setup() { # FILE
    if [ -s "$1" ]; then
        say "running setup"
        bash -ec "$(base64 -d "$1")" setup </dev/null
    fi
}

start_services() {
    systemctl daemon-reload
    systemctl enable --quiet "$@"
    systemctl restart "$@"
}
