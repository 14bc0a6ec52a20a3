#!/bin/sh
# Prints the means of logging in that the NixOS system $old has and $new lacks.
: "${old:?}" "${new:?}"

for path in "$old"/etc/systemd/system/multi-user.target.wants/sshd.service \
    "$old"/etc/systemd/system/sockets.target.wants/sshd.socket "$old"/etc/sudoers \
    "$old"/etc/systemd/system/wpa_supplicant*.service "$old"/etc/systemd/system/NetworkManager.service; do
    [ ! -e "$path" ] || [ -e "$new${path#"$old"}" ] || echo "${path##*/}"
done

for keys in "$old"/etc/ssh/authorized_keys.d/*; do
    [ -s "$keys" ] || continue
    if [ ! -e "$new${keys#"$old"}" ] || grep -qvxFf "$new${keys#"$old"}" "$keys"; then
        echo "an SSH key of ${keys##*/}"
    fi
done

declares_user() {
    users=$(grep -o '/[^ ]*-users-groups.json' "$1/activate") && grep -qF "\"name\":\"$2\"" "$users"
}
login=${SUDO_USER:-${DOAS_USER:-root}}
if declares_user "$old" "$login" && ! declares_user "$new" "$login"; then echo "the user $login"; fi
