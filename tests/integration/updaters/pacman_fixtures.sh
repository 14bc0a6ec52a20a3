#!/bin/sh
# Functions that give a Debian container tiny signed packages, a mirror of its own and an interrupted upgrade.

# Usage: package NAME VERSION [PKGINFO_LINE...]
# It also holds the files that $FILES names or the command $INSTALL makes, and its scriptlet waits while /run/hang-NAME exists.
# An upgrade to it ends with the command $AFTER, and it is signed by the keys in $SIGNER.
package() (
    name=$1 version=$2 tree=$(mktemp -d)
    shift 2
    mkdir -p /srv/pool "$tree/etc" "$tree/usr/lib/$name" && cd "$tree" || exit
    for file in "etc/$name.conf" "etc/$name.extra" "usr/lib/$name/code" "usr/lib/$name/data \\file"; do
        echo "$name $version" >"$file"
    done
    { cat /usr/bin/true && printf '\n%s\n' "$name $version"; } >"usr/lib/$name/program" && chmod 755 "usr/lib/$name/program"
    eval "${INSTALL:-}"
    ln -s code "usr/lib/$name/link"
    for file in ${FILES:-}; do cp -a --parents "$file" .; done
    printf '%s\n' "pkgname = $name" "pkgver = $version-1" "arch = any" "size = 1" "backup = etc/$name.conf" \
        "backup = etc/$name.extra" "$@" >.PKGINFO
    echo "pre_upgrade() { pause $name; }; post_remove() { pause $name; }; post_upgrade() { ${AFTER:-:}; }" >.INSTALL
    find . -exec touch -h -d 2020-01-01 {} +
    bsdtar -czf .MTREE --format=mtree --options='!all,use-set,type,uid,gid,mode,time,size,sha256,link' -- .INSTALL .PKGINFO *
    file=/srv/pool/$name-$version-1-any.pkg.tar.gz
    bsdtar -czf "$file" -- .INSTALL .MTREE .PKGINFO * && gpg -q --homedir "${SIGNER:-/srv/signer}" --yes --detach-sign "$file"
)

# Usage: publish NAME-VERSION...
# The mirror then offers these and nothing else.
publish() (
    rm -rf /srv/mirror && mkdir /srv/mirror && cd /srv/mirror || exit
    for package; do cp "/srv/pool/$package-1-any".* .; done
    repo-add -q test.db.tar.gz ./*.pkg.tar.gz
    # pacman passes over a database that is no newer, to the second, than its own.
    echo >>/srv/editions && touch -d "2001-01-01 + $(wc -l </srv/editions) days" test.db.tar.gz
)

# Installs version 1 of foo, bar and other, and offers version 2. foo counts as the kernel.
offer_update() {
    mkdir -p /etc/pacman.d && mkdir -m 700 /srv/signer /etc/pacman.d/gnupg
    gpg -q --homedir /srv/signer --batch --passphrase '' --quick-generate-key tests@site.example ed25519 sign never
    gpg --homedir /srv/signer --export >/usr/share/keyrings/test.gpg
    key=$(gpg --homedir /srv/signer --with-colons -k | awk -F : '$1 == "fpr" { print $10 }')
    echo "$key:4:" >/usr/share/keyrings/test-trusted
    touch /etc/pacman.d/gnupg/pubring.gpg
    gpg -q --homedir /etc/pacman.d/gnupg --import /usr/share/keyrings/test.gpg
    echo "$key:6:" | gpg -q --homedir /etc/pacman.d/gnupg --import-ownertrust
    printf '%s\n' '[options]' 'SigLevel = Required DatabaseOptional' '[test]' 'Server = file:///srv/mirror' >/etc/pacman.conf
    # shellcheck disable=SC2016 # the script's own argument
    printf '#!/bin/sh\n[ ! -e "/run/hang-$1" ] || { . "/run/hang-$1"; touch /run/hanging; sleep 120; }\n' >/usr/bin/pause
    chmod 755 /usr/bin/pause
    mkdir -p /usr/lib/modules/1 /etc/pacman.d/hooks /etc/mkinitcpio.d && touch /usr/lib/modules/1/modules.builtin
    hook PreTransaction 'rm -f /boot/initramfs-linux.img'
    hook PostTransaction 'pause hook; gzip </usr/lib/foo/code >/boot/initramfs-linux.img'
    echo 'default_image="/boot/initramfs-linux.img"' >/etc/mkinitcpio.d/linux.preset
    for version in 1 2; do
        FILES=/usr/lib/modules/1/modules.builtin package foo $version && package bar $version && package other $version || return
    done
    publish foo-1 bar-1 other-1 && pacman -Sy --noconfirm --overwrite '*' foo bar other && publish foo-2 bar-2 other-2
}

hook() {
    printf '%s\n' '[Trigger]' 'Operation = Install' 'Operation = Upgrade' 'Type = Package' 'Target = foo' \
        '[Action]' "When = $1" "Exec = /bin/sh -c '$2'" >"/etc/pacman.d/hooks/$1.hook"
}

# Installs a keyring. Its next version has the key of a new packager, who signs the next foo.
offer_new_packager() {
    keys=/usr/share/pacman/keyrings/new.gpg signer=$(mktemp -d)
    mkdir -p ${keys%/*} && : >$keys && FILES=$keys package keys 1 && pacman -U --noconfirm --overwrite '*' /srv/pool/keys-1*.gz
    gpg -q --homedir "$signer" --batch --passphrase '' --quick-generate-key new@site.example ed25519 sign never
    key=$(gpg --homedir "$signer" --with-colons -k | awk -F : '$1 == "fpr" { print $10 }')
    # The key is known but not trusted, so pacman asks no key server for it.
    gpg --homedir "$signer" --export | gpg -q --homedir /etc/pacman.d/gnupg --import
    AFTER="echo $key:6: | gpg -q --homedir /etc/pacman.d/gnupg --import-ownertrust" FILES=$keys package keys 2
    SIGNER=$signer package foo 2 && publish keys-2 foo-2 bar-2
}

# Usage: kernel NAME VERSION [PKGINFO_LINE...]
kernel() {
    modules=/usr/lib/modules/$2.0.0
    mkdir -p "$modules" && echo "$1" >"$modules/pkgbase" && echo "$2.0.0 (tests@site)" >"$modules/vmlinuz"
    FILES="$modules/pkgbase $modules/vmlinuz" package "$@" && rm -r "$modules"
}

# Stand-ins for mkinitcpio's two hooks, with their triggers: one copies a kernel to /boot, and one takes it out again.
# shellcheck disable=SC2016 # the hooks expand these
kernel_hooks() {
    kernel_hook Remove PreTransaction 'rm $copy'
    kernel_hook Install PostTransaction 'cp $file $copy'
}

kernel_hook() {
    printf '%s\n' '[Trigger]' 'Type = Path' "Operation = $1" 'Target = usr/lib/modules/*/vmlinuz' '[Action]' "When = $2" NeedsTargets \
        "Exec = /bin/sh -c 'while read file; do copy=/boot/vmlinuz-\$(cat \${file%/*}/pkgbase); $3; done'" >"/etc/pacman.d/hooks/kernel-$1.hook"
}

# Usage: hang_in NAME|hook PACMAN_ARGUMENT...
hang_in() {
    touch "/run/hang-$1"
    shift
    setsid pacman --noconfirm "$@" >/dev/null 2>&1 &
    stuck=$! && echo $stuck >/run/stuck
    timeout 60 sh -c 'until rm /run/hanging 2>/dev/null; do sleep 0.05; done' && rm /run/hang-*
}

# As hang_in, then kills pacman with no chance to tidy up.
cut_in() {
    hang_in "$@" && kill -KILL "-$stuck" && rm /run/stuck || return
    wait "$stuck" 2>/dev/null || true
}

# All that the tests change.
mutable() {
    echo /srv/mirror /srv/pool /mnt /boot /etc/pacman.* /var/lib/pacman /var/cache/pacman /var/log/pacman.log \
        /var/lib/edgelab-testbed /usr/share/keyrings /usr/share/pacman/keyrings /usr/lib/modules \
        /usr/bin/gpg /usr/bin/pacman /usr/lib/*/libarchive.so.13.*
    for name in foo bar other fresh needy tools keys linux linux2; do echo "/etc/$name".* "/usr/lib/$name"; done
}

save_state() { mutable | xargs tar --ignore-failed-read -cPf /srv/state.tar; }

restore_state() {
    [ ! -f /run/stuck ] || { kill -KILL "-$(cat /run/stuck)" && rm /run/stuck; }
    mutable | xargs rm -rf && tar -xPf /srv/state.tar
}
