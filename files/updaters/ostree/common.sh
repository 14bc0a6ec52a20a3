#!/bin/sh
# OSTree: the whole system is one commit, and each deployment of a commit has its own /etc. docs/how-to/ostree.md has the limits.
# A deployment is named here as its folder is in /ostree/deploy: STATEROOT/deploy/COMMIT.SERIAL.

# To check a signature, ostree makes a temporary keyring.
admin() { TMPDIR=$WORK ostree admin --sysroot="${ROOT:-/}" "$@"; }
in_repository() { ostree --repo="$ROOT/ostree/repo" "$@"; }

# Reads "ostree admin status", and prints "DEPLOYMENT FLAG..." for each, the next boot's first. The flags are "booted",
# "staged", "pinned" and "unlocked".
read_status() {
    awk '
        /^[* ] [^ ]+ [0-9a-f]+\.[0-9]+( |$)/ {
            if (line) print line
            split(substr($0, 3), word, " ")
            line = word[1] "/deploy/" word[2] (/^\*/ ? " booted" : "") (/\((staged|finalization locked)\)/ ? " staged" : "")
        }
        /^    Pinned: yes/ { line = line " pinned" }
        /^    Unlocked: / { line = line " unlocked" }
        END { if (line) print line }
    '
}

# Leaves read_status in $WORK/deployments. Sets $default, and $booted if the system runs. ostree's error is in $WORK/complaint.
locate() {
    default='' booted=''
    admin status >"$WORK/status" 2>"$WORK/complaint" && read_status <"$WORK/status" >"$WORK/deployments" || return
    while read -r listed flags; do
        default=${default:-$listed}
        case $flags in booted*) booted=$listed ;; esac
    done <"$WORK/deployments"
    [ -n "$default" ]
}

locate_booted() {
    __require_no_holders
    locate || die "ostree cannot list the deployments ($(__first_complaint)); run the recover playbook"
    [ -n "$booted" ] || die "the device is not booted from OSTree; correct testbed_updater"
}

# These take a deployment.
folder_of() { say "$ROOT/ostree/deploy/$1"; }
commit_of() { commit_and_serial=${1##*/} && say "${commit_and_serial%.*}"; }
index_of() { awk -v wanted="$1" '$1 == wanted { print NR - 1 }' "$WORK/deployments"; }
refspec_of() { sed -n 's/^refspec=//p' "$(folder_of "$1").origin"; }
describe() { printf '%.12s.%s\n' "${1##*/}" "${1##*.}"; }

# Usage: has_flag DEPLOYMENT FLAG
has_flag() { grep -q "^$1 .*$2" "$WORK/deployments"; }

# The system is the one package "commit", and the start of its checksum is the version.
version_of() { printf '%.12s\n' "${1##*/}"; }
packages() { locate && say commit "$(version_of "$default")"; }

# rpm-ostree and bootc take the same lock.
holders() { __holder_by_kernel_lock /ostree/lock /ostree/repo/.lock; }

# Reads a deployment's origin file, and prints why "ostree admin deploy" must not replace that deployment, if it must not.
# Anything that it does not know counts, since a new deployment would silently go without it.
origin_obstacle() {
    awk -F = '
        /^\[/ { group = $0; next }
        !/^[^#].*=./ || group == "[libostree-transient]" && $1 == "pinned" { next }
        group == "[origin]" && $1 == "refspec" { has_remote = $2 ~ /.:./; next }
        $1 == "container-image-reference" { image = 1 }
        $1 == "baserefspec" || group ~ /^\[(packages|overrides|modules|rpmostree)\]/ { layered = 1 }
        { other = other ? other : $1 }
        END {
            if (image) print "is made from a container image, which only bootc or rpm-ostree can fetch"
            else if (layered) print "has layered packages or other changes that only rpm-ostree can apply again"
            else if (other) print "has the setting " other " in its origin file, which a new deployment would lose"
            else if (!has_remote) print "follows no remote"
        }
    '
}

# Prints why a new deployment must not be made, if it must not.
deployment_obstacle() {
    reason=$(origin_obstacle <"$(folder_of "$booted").origin") || reason="has no origin file"
    ! has_flag "$booted" unlocked || reason="is unlocked, and a new deployment would lose the changes to /usr"
    [ -z "$reason" ] || say "its deployment $(describe "$booted") $reason"
}

# Sets $remote and $ref, which the booted deployment follows.
read_origin() { refspec=$(refspec_of "$booted") && remote=${refspec%%:*} ref=${refspec#*:}; }

# Sets $target, the frozen update's commit.
read_target() { read -r _ target _ <"$STATE/new/target"; }

# Usage: deploy COMMIT [OPTION...]
# The new deployment follows the booted one's remote, and gets its kernel arguments and its changes to /etc.
deploy() {
    printf '[origin]\nrefspec=%s\n' "$(refspec_of "$booted")" >"$WORK/origin" &&
        admin deploy --os="${booted%%/*}" --origin-file="$WORK/origin" "$@"
}

# For the status.
__pending_system() { ! locate || [ "$default" = "$booted" ] || say "the deployment $(describe "$default") is the next to boot"; }

cautions() {
    units=$(__enabled_units rpm-ostreed-automatic.timer bootc-fetch-apply-updates.timer zincati.service)
    [ -z "$units" ] || caution "The device updates itself, which can spend the update. Run: sudo systemctl disable --now $units"
    [ -z "$(__enabled_units greenboot-healthcheck.service)" ] ||
        caution "greenboot may reboot the device or roll it back after a cut. That counts as coming back unaided."
}
