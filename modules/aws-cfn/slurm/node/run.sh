#!/bin/sh
# Runs one of the head's programs: sky-slurm-NAME, a link to this, or `run.sh NAME`.
case $0 in
*/run.sh) name=$1 && shift ;;
*) name=${0##*-} ;;
esac
set -a
# shellcheck source=/dev/null
. /etc/environment
# shellcheck source=/dev/null
. /opt/sky-launch/slurm/endpoints
unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_PROFILE # they would hide the role
exec /opt/sky-launch/python -B "/opt/sky-launch/slurm/slurm_$name.py" "$@"
