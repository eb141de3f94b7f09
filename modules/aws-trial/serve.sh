# shellcheck shell=bash
# Serves the workdir for ten minutes on each port in $PORTS, and ends once all of them listen. So a
# port that gives no answer from outside is blocked, and not just unused.
set -eu
for port in ${PORTS:?}; do
    setsid -f timeout 600 /usr/bin/python3 -m http.server "$port" </dev/null >>~/trial-server.log 2>&1
done
for port in $PORTS; do
    until (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do
        if [ "$SECONDS" -gt 60 ]; then
            cat ~/trial-server.log
            echo "nothing listens on port $port"
            exit 1
        fi
        sleep 0.1
    done
done
