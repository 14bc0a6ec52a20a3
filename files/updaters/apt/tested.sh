#!/bin/sh
# Brings a device to the versions that a run has tested, with apt. rollout/plan.sh describes the lines.

# A source that nothing reads: a plan needs only its list, which goes where apt would have put it.
TESTED_SOURCE='deb [trusted=yes] file:/edgelab-tested ./'
TESTED_LIST=_edgelab-tested_._Packages

__is_newer() { dpkg --compare-versions "$1" gt "$2"; }

__package_caches() { say /var/cache/apt/archives; }

# Prints whatever could hold a package back.
__hold_settings() { held_packages </var/lib/dpkg/status; cat /etc/apt/preferences /etc/apt/preferences.d/*; }

# Usage: with_own_sources PROGRAM [ARGUMENT...]
# One of apt's programs, as the device's owner has set it up. A check has its own copy of the lists.
with_own_sources() {
    program=$1
    shift
    [ -z "$IS_CHECK" ] || set -- -o "Dir::State::Lists=$PREVIEW/own" -o "Dir::Cache::pkgcache=$PREVIEW/cache" -o Dir::Cache::srcpkgcache= "$@"
    "$program" -o Dir::Log::Planner=/dev/null "$@"
}

own_apt() { with_own_sources system_apt "$@"; }

# Usage: with_tested_source PROGRAM [ARGUMENT...]
with_tested_source() {
    program=$1
    shift
    "$program" -o "Dir::State::Lists=$PREVIEW/tested" -o "Dir::Etc::SourceList=$PREVIEW/tested.list" -o Dir::Etc::SourceParts=- \
        -o APT::Default-Release= -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Dir::Log::Planner=/dev/null "$@"
}

# As the installation will run: with the tested versions alone, and without the device's pins.
simulate() {
    with_tested_source system_apt -s --allow-downgrades -o "Dir::Etc::Preferences=$PREVIEW/preferences" -o Dir::Etc::PreferencesParts=/dev/null "$@"
}

# shellcheck disable=SC2046 # one word for each package
__plan_tested() {
    __find_due_versions
    mkdir -p "$PREVIEW/tested" "$PREVIEW/own/partial" || die "cannot write to /var/tmp"
    if [ -n "$IS_CHECK" ]; then find /var/lib/apt/lists/ -maxdepth 1 -name '*_*' -exec cp -pP -t "$PREVIEW/own" {} +; else __require_no_holders; fi
    refresh own_apt >&2 || __without_own_sources "a package source cannot be read; check the device's network, its sources and its clock"
    if [ -n "$INBOX" ]; then cat "$INBOX/Packages"; else offered_tested_versions; fi |
        without_installed "$WORK/installed" >"$PREVIEW/tested/$TESTED_LIST"
    say "$TESTED_SOURCE" >"$PREVIEW/tested.list"
    # Only this priority downgrades.
    awk '{ sub(/:all$/, "", $1); print "Package: " $1 "\nPin: version " $2 "\nPin-Priority: 1001\n" }' "$WORK/due" >"$PREVIEW/preferences"
    simulate full-upgrade >"$WORK/plan" || die "apt-get cannot plan the upgrade"
    pending_in_plan "$WORK/plan" <"$WORK/installed" | tee "$WORK/staged"
    __new_versions <"$WORK/staged" >"$WORK/planned"
    held_or_pinned | sed 's/^/held /'
    kept_back=$(__unseen_lines "$WORK/planned" <"$WORK/due" | tr ' ' =)
    # shellcheck disable=SC2086 # one word for each package
    [ -z "$kept_back" ] || simulate --no-remove install $kept_back 2>&1 | sed -En 's/^ +(.*(Depends|Breaks|Conflicts): .*)/conflict \1/p' | head -n 3
    planned_upgrade own_apt | __new_versions | sed 's/^/offered /'
    [ ! -s "$WORK/planned" ] || with_tested_source apt-cache show $(tr ' ' = <"$WORK/planned") | require_room "$WORK/staged"
}

# shellcheck disable=SC2046 # one word for each package
offered_tested_versions() {
    with_own_sources apt-cache show $(__from_baseline tested | awk '$3 != "-" { print $1 "=" $3 }') 2>/dev/null |
        awk -v RS= -v ORS='\n\n' '/\nFilename: /' | grep -v '^Phased-Update-Percentage:'
}

# Usage: without_installed INSTALLED_FILE
# Reads a Packages file, and drops the versions that the device has. apt would replace an owner's own build of those.
without_installed() {
    awk '
        FILENAME == ARGV[1] { has[$0]; next }
        /^(Package|Architecture|Version): / { of[$1] = $2 }
        { entry = entry $0 "\n" }
        !NF { if (!((of["Package:"] ":" of["Architecture:"] " " of["Version:"]) in has)) printf "%s", entry; entry = "" }
    ' "$1" -
}

# Prints the due and planned packages that are on hold, or that a pin keeps from their tested version. Pins of a source show
# only in the device's own lists, and pins of a version must hold though the mirror has dropped the tested one.
# shellcheck disable=SC2046 # one word for each package
held_or_pinned() {
    sort -u "$WORK/due" "$WORK/planned" >"$WORK/wanted"
    [ -s "$WORK/wanted" ] || return 0
    set -- -o APT::Get::Always-Include-Phased-Updates=true policy $(cut -d ' ' -f 1 "$WORK/wanted")
    with_own_sources apt-cache "$@" >"$WORK/own-policy"
    with_tested_source apt-cache "$@" >"$WORK/tested-policy"
    with_own_sources apt-cache policy | sed -n 's/^ *\([^ :]*\).* -> .* with priority [0-9]*$/\1/p' >"$WORK/pinned"
    {
        held_packages </var/lib/dpkg/status
        negative_priorities <"$WORK/tested-policy" | sed 's/[: ].*//'
        with_candidates "$WORK/tested-policy" <"$WORK/planned" | while read -r package version candidate _; do
            ! is_passed_over "$version" "$candidate" || say "${package%:*}"
        done
        with_candidates "$WORK/own-policy" <"$WORK/wanted" | while read -r package version candidate newest; do
            if is_passed_over "$version" "$candidate" && ! __is_newer "$version" "$newest"; then say "${package%:*}"; fi
            [ "$candidate" = "$version" ] || grep -xF "${package%:*}" "$WORK/pinned"
        done
    } | while read -r name; do awk -v name="$name:" 'index($1, name) == 1 { print $1 }' "$WORK/wanted"; done
}

# Usage: is_passed_over VERSION CANDIDATE
is_passed_over() { [ "$1" != "$2" ] && { [ "$2" = '(none)' ] || __is_newer "$1" "$2"; }; }

# Usage: with_candidates POLICY_FILE
# Reads "NAME:ARCHITECTURE VERSION". Prints each line with the version that apt-cache policy prefers, and the newest that it knows.
with_candidates() {
    awk '
        FILENAME == ARGV[1] {
            if (/^[^ ].*:$/) name = substr($0, 1, length - 1)
            if ($1 == "Candidate:") candidate[name] = $2
            if (/^ (\*\*\*|   ) [^ ]/ && !(name in newest)) newest[name] = $1 == "***" ? $2 : $1
            next
        }
        { name = $1; if (!(name in newest)) sub(/:.*/, "", name) }
        name in newest { print $1, $2, candidate[name], newest[name] }
    ' "$1" -
}

# One version that the lists lack would stop them all, and one with other bytes is of no use.
# shellcheck disable=SC2046 # one word for each package
__download_versions() {
    cat >"$WORK/to-download"
    apt-cache show $(awk '{ print $1 "=" $2 }' "$WORK/to-download") 2>/dev/null | listed_versions "$WORK/to-download" >"$WORK/listed"
    [ -s "$WORK/listed" ] && download "$1" $(cat "$WORK/listed")
}

# Usage: listed_versions WANTED_FILE
# Reads the output of apt-cache show. Prints NAME:ARCHITECTURE=VERSION for each "NAME:ARCHITECTURE VERSION [SHA256]" of the
# file that a source has.
listed_versions() {
    awk '
        FILENAME == ARGV[1] { sum[$1 "=" $2] = $3; next }
        $1 == "Package:" { name = $2 }
        $1 == "Architecture:" { architecture = $2 }
        $1 == "Version:" { version = $2 }
        $1 == "SHA256:" { listed = $2 }
        !NF {
            package = name ":" architecture "=" version
            if (listed && package in sum && (sum[package] == "" || sum[package] == listed) && !seen[package]++) print package
            listed = ""
        }
    ' "$1" -
}

__stage_tested() { __stage_planned_files && freeze_downloads; }

# The proof is the chain that apt itself follows: a signed Release file has the checksum of a list, which has the package's.
__describe_frozen() {
    frozen_packages <Packages >"$WORK/frozen"
    : >"$WORK/verified"
    # shellcheck disable=SC2016 # apt's own variables
    apt-get indextargets --format '$(FILENAME) $(METAKEY)' 'Identifier: Packages' | while read -r list key; do
        prefix=${list%"$(say "$key" | tr / _)"*}
        release=${prefix}InRelease
        [ -f "$release" ] || release=${prefix}Release
        decompressed "$list" >"$1/list" && cut -d ' ' -f 1 "$WORK/frozen" | grep -oFf - "$1/list" >"$WORK/sums" || continue
        grep -qsF "$(sha256sum <"$1/list" | cut -d ' ' -f 1)" "$release" && is_verified_by_any_keyring "$release" || continue
        list=${list##*/}
        gzip -1 <"$1/list" >"$1/${list%Packages*}Packages.gz" && cp "$release"* "$1" || exit
        sed "s|\$| ${release##*/}|" "$WORK/sums" >>"$WORK/verified"
    done || return
    rm -f "$1/list"
    while read -r sum package; do
        if release=$(grep -m 1 "^$sum " "$WORK/verified"); then
            say "$package verified by ${release#* }"
        else
            say "$package unverified since no list with a valid signature has it"
        fi
    done <"$WORK/frozen"
}

# Reads a Packages file, and prints "SHA256 FILE NAME:ARCHITECTURE VERSION" for each entry.
frozen_packages() {
    awk -v RS= -F '\n' '{
        for (i = 1; i <= NF; i++) { split($i, pair, ": "); of[pair[1]] = pair[2] }
        print of["SHA256"], substr(of["Filename"], 3), of["Package"] ":" of["Architecture"], of["Version"]
    }'
}
