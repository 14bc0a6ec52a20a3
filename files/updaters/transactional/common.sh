#!/bin/sh
# transactional-update, snapper and zypper: openSUSE MicroOS.

# The snapshotted tree, without a final slash: on MicroOS, nothing.
tree() {
    subvolume=$(sed -n 's/^SUBVOLUME="\(.*\)"/\1/p' "$ROOT/etc/snapper/configs/root" 2>/dev/null)
    say "$ROOT${subvolume%/}"
}

snapshot_number() { sed -n 's|.*\.snapshots/\([0-9]*\)/snapshot.*|\1|p'; }

# Sets $TREE, the numbers $booted and $default, and $NEXT, the tree that the next boot will run.
locate() {
    TREE=$(tree) booted='' default=''
    if is_live; then
        # "transactional-update apply" mounts a newer snapshot's /usr over the booted one.
        booted=$(findmnt --target "$TREE/usr" --noheadings --output FSROOT --first-only --direction backward | snapshot_number)
        default=$(btrfs subvolume get-default "$TREE/" 2>/dev/null | snapshot_number)
    fi
    NEXT=$TREE
    [ -z "$default" ] || [ "$default" = "$booted" ] || NEXT=$TREE/.snapshots/$default/snapshot
}

# Newest first. snapper's own listing would write to its log.
snapshots() { printf '%s\n' "$TREE"/.snapshots/*/snapshot | snapshot_number | sort -rn; }
unfinished_snapshots() {
    grep -slF '<key>transactional-update-in-progress</key>' "$TREE"/.snapshots/*/info.xml | awk -F / '{ print $(NF - 1) }'
}

# Runs a command with another $ROOT.
in_tree() (
    ROOT=$1
    shift
    "$@"
)

packages() { locate && in_tree "$NEXT" __rpm_packages; }

# As transactional-update itself asks zypper about the read-only system. $zypper_cache replaces the device's own cache.
zypper_cache=''
ask_zypper() { ZYPP_READONLY_HACK=1 zypper ${TREE:+--root "$TREE"} ${zypper_cache:+--cache-dir "$zypper_cache"} --non-interactive "$@"; }

# Reads zypper's XML, and prints "pending NAME OLD NEW ARCH" for each package in the plan.
read_plan() {
    awk 'function value(key) { return match($0, " " key "=\"[^\"]*") ? substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3) : "-" }
        /^<to-/ { is_removal = /<to-remove>/ }
        /^<solvable type="package"/ {
            if (is_removal) print "pending", value("name"), value("edition"), "-", value("arch")
            else print "pending", value("name"), value("edition-old"), value("edition"), value("arch")
        }'
}

# All three locks are in /run, which no reboot keeps.
holders() {
    __holder_by_pid_file /var/run/transactional-update.pid "$(tree)/run/zypp.pid"
    __holder_by_kernel_lock /var/run/tukit.lock
}

cautions() {
    timers=$(__enabled_units transactional-update.timer transactional-update-cleanup.timer)
    [ -z "$timers" ] || caution "transactional-update runs by itself: it can spend the update, have rebootmgr reboot the" \
        "device, and give up the snapshot that rewind needs. Run: sudo systemctl disable --now $timers"
    [ -z "$(__enabled_units health-checker.service)" ] ||
        caution "health-checker may reboot the device or roll it back after a cut. That counts as coming back unaided." \
            "A rollback is recorded as rolled_back only if the journal outlasts the reboot, and one by the boot loader is not."
}
