# shellcheck shell=bash
# Makes this machine the node `node`, as a part of its user data.
# shellcheck source=/dev/null
. "${programs?}/common.sh"

say "setting ${node?} up"
if [ "$(slurm_release slurmd)" != "$(cat "$programs/release")" ]; then
    echo "its image has Slurm $(slurm_release slurmd), and the head $(cat "$programs/release")"
    exit 1
fi
hostname "$node"
echo "$node" >/etc/hostname
mkdir -p /etc/cloud/cloud.cfg.d
echo 'preserve_hostname: true' >/etc/cloud/cloud.cfg.d/90-sky-launch.cfg
address=$(ip -4 route get "${head_address?}" | grep -oP 'src \K\S+')
printf '%s\n' "$head_address ${head?}" "$address ${domain:+$node.$domain }$node" >>/etc/hosts
[ -z "${domain-}" ] || search_domain "$domain"

install -m 400 -o munge -g munge "$programs/munge.key" /etc/munge/munge.key
install -d /var/lib/slurm/slurmd /var/log/slurm /etc/systemd/system/slurmd.service.d
install "$programs/prolog.sh" /usr/local/sbin/sky-slurm-prolog
install "$programs/watch.sh" /usr/local/sbin/sky-slurm-watch
install "$programs/hold.sh" /usr/local/sbin/sky-slurm-hold
install "$programs/activity.sh" /usr/local/sbin/sky-slurm-activity
cp "$programs"/sky-slurm-{watch,hold}.service /etc/systemd/system
echo "QUEUE=${queue?}" >/etc/default/sky-slurm-hold
echo "PATIENCE=${patience?}" >/etc/default/sky-slurm-watch
echo "SLURMD_OPTIONS=\"-N $node --conf-server $head_address\"" >/etc/default/slurmd
rm -f /etc/slurm/slurm.conf
printf '[Unit]\nConditionPathExists=\n[Service]\nRestart=on-failure\nRestartSec=5\n' \
    >/etc/systemd/system/slurmd.service.d/sky-launch.conf

run_setup "$programs/queue-${queue?}.setup"

if "${nvidia?}"; then
    say "looking for its GPUs"
    nvidia-smi -L # which also makes their device files
fi
say "starting slurmd"
start_services munge
start_services slurmd sky-slurm-watch
[[ $node != "$queue"-dy-* ]] || start_services sky-slurm-hold
say "waiting for Slurm to accept $node"
