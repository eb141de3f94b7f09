#!/bin/sh
# Runs the packed `installer`, with the proxy that an earlier boot script may have set.
# shellcheck source=/dev/null
[ ! -r /etc/environment ] || { set -a && . /etc/environment && set +a; }
echo "${installer?}" | base64 -d | gunzip | python3 -I - "${source?}" "${pins?}"
