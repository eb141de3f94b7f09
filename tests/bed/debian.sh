# shellcheck shell=sh
# What the builders of the nodes' images share: the host's apt sources, and mmdebstrap.
PATH=$PATH:/usr/sbin:/sbin

# Prints "ORIGIN URL SUITE" for the distribution's own entries among the host's apt sources.
host_sources() {
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format '$(ORIGIN) $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' |
        awk '($1 == "Debian" || $1 == "Ubuntu") && NF == 4 && $4 == "main" && $3 !~ /backports/ {
            print $1, $2, $3 }' | sort -u
}

debian_url() {
    host_sources | awk '$1 == "Debian" && $3 !~ /-/ { print $2; exit }' | grep . ||
        die "real nodes are made of Debian's packages, and apt knows no source of them"
}

# The host's settings for fetching (a proxy, say), which hold for an image's build too.
fetch_options() {
    apt-config dump | grep -E '^Acquire::(https?::|Check-)' || true
    echo 'Acquire::Retries "3";'
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    else
        unshare --map-auto --map-root-user "$@"
    fi
}

# bootstrap SUITE OPTION...: reads apt sources, and writes a small system as a tar archive.
# shellcheck disable=SC2016 # mmdebstrap gives the hooks their $1
bootstrap() {
    command -v mmdebstrap >/dev/null || die "mmdebstrap is not installed"
    set -- --quiet --variant=apt --format=tar --aptopt="$(fetch_options)" \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        "$@" --customize-hook='rm -f "$1"/etc/ssh/ssh_host_* "$1"/etc/apt/apt.conf.d/99mmdebstrap' \
        --customize-hook=': >"$1"/etc/resolv.conf' - -
    if [ "$(id -u)" = 0 ]; then
        unshare --mount mmdebstrap "$@" # so that an interrupted build leaves no mounts behind
    else
        mmdebstrap --mode=unshare "$@"
    fi
}

# unpack ARCHIVE FOLDER
unpack() {
    mkdir -p "$2"
    as_root tar --extract --numeric-owner --exclude='./dev/*' --file "$1" -C "$2"
}

# install_in_layer IMAGE LAYER PACKAGES: makes an overlay layer for the real nodes' image, from that
# image's own repository. It has no network, and starts nothing.
# shellcheck disable=SC2016 # for the inner shell
install_in_layer() {
    mkdir -p "$2" "$2.work" "$2.merged"
    unshare --mount --net --pid --fork sh -euc '
        mount -t overlay -o "lowerdir=$1/root,upperdir=$2,workdir=$2.work" layer "$2.merged"
        cd "$2.merged"
        mount -t proc proc proc
        mount -t tmpfs dev dev
        mknod -m 666 dev/null c 1 3
        mknod -m 666 dev/urandom c 1 9
        mount -t tmpfs lists var/lib/apt/lists
        mount --bind "$1/packages" mnt
        printf "#!/bin/sh\nexit 101\n" | install /dev/stdin usr/sbin/policy-rc.d
        echo "deb [trusted=yes] file:/mnt ./" >tmp/sources.list
        apt="chroot . env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq --yes
            -o Dir::Etc::SourceList=/tmp/sources.list -o Dpkg::Use-Pty=0 -o APT::Sandbox::User=root"
        $apt update
        $apt install --no-install-recommends $3 >/dev/null
        rm usr/sbin/policy-rc.d tmp/sources.list
    ' sh "$@"
    rm -r "$2.work" "$2.merged"
}
