# shellcheck shell=bash
# Sets the head up, as a part of its user data. slurm_follow.py then configures and starts Slurm.
# shellcheck source=/dev/null
. "${programs?}/common.sh"

install_slurm slurmctld exportfs slurmctld nfs-kernel-server

say "setting the head up"
read -r _ _ _ interface _ < <(ip -o -4 address show dev "$(ip -4 route show default |
    grep -oP 'dev \K\S+' | head -n 1)")
echo "$(hostname -s) ${interface%/*}" >"$programs/head"
# Slurm gives its programs no environment, and they must reach AWS where this script does.
for name in "${!AWS_ENDPOINT_URL@}" "${!AWS_EC2_METADATA_SERVICE_ENDPOINT@}"; do
    printf '%s=%q\n' "$name" "${!name}"
done >"$programs/endpoints"
slurm_release slurmctld >"$programs/release"
[ -z "${domain-}" ] || search_domain "$domain"

# An image may have come with a key, which all who have the image would know.
head -c 128 /dev/urandom | install -m 600 /dev/stdin "$programs/munge.key"
install -m 400 -o munge -g munge "$programs/munge.key" /etc/munge/munge.key
install -d -o slurm -g slurm /var/{lib,log}/sky-launch-slurm /var/lib/slurm/slurmctld /var/log/slurm
ln -s run.sh "$programs/sky-slurm-resume"
ln -s run.sh "$programs/sky-slurm-suspend"
ln -s "$programs/run.sh" /usr/local/sbin/sky-slurm-reset

# With the home shared, this lets the login user go from any node to any other.
runuser -u "${login?}" -- bash -ec 'cd ~/.ssh
    [ -e id_ed25519 ] || ssh-keygen -q -t ed25519 -N "" -C slurm -f id_ed25519
    cat id_ed25519.pub >>authorized_keys
    printf "Host *-st-* *-dy-*\n  StrictHostKeyChecking no\n  UserKnownHostsFile /dev/null\n  LogLevel ERROR\n" >>config
    chmod 600 config'

say "sharing the home"
subnet=$(python3 -c 'import ipaddress, sys; print(ipaddress.ip_interface(sys.argv[1]).network)' "$interface")
cat >>/etc/exports <<EOF
/home $subnet(rw,sync,no_root_squash,no_subtree_check)
$programs $subnet(ro,sync,no_root_squash,no_subtree_check)
EOF
mkdir -p /etc/nfs.conf.d
printf '[nfsd]\nthreads=64\n' >/etc/nfs.conf.d/sky-launch.conf
start_services nfs-server munge
exportfs -r

run_setup "$programs/head.setup"

say "starting Slurm"
cp "$programs"/sky-slurm-{follow,keeper}.service /etc/systemd/system
systemctl enable --quiet slurmctld sky-slurm-keeper
start_services sky-slurm-follow
