#!/bin/sh
# A try is one boot with the firmware's flag tryboot. If it fails, the next boot is an ordinary one again.
# Its notes are files on the FAT partition, since the try may boot another root filesystem, or an overlay:
#   edgelab.trying    A try has been ordered, and has no verdict
#   edgelab.failed    The stock set has failed its try
#   edgelab.settled   The signature of the sets when they last called for nothing more
#   edgelab.proof     "pending", "passed" or "failed": whether this device's firmware boots the kept set

# Usage: mark NAME [WORD]
mark() { echo "${2:-}" >"$RUN/mark" && replace "edgelab.$1" "$RUN/mark"; }
is_marked() { [ -e "$CARD/edgelab.$1" ]; }
unmark() { for name; do rm -f "$CARD/edgelab.$name"; done && flush; }
proof() { cat "$CARD/edgelab.proof" 2>/dev/null; }

# Raspberry Pi's own kernel has the driver. A kernel without a Pi's device tree can say so on its command line.
has_tryboot() { grep -qw edgelab.has_tryboot /proc/cmdline || grep -qw rpi_firmware_notify_reboot /proc/kallsyms; }

# The firmware's watchdog ends a hang, and would end a healthy boot too unless systemd takes it over.
has_watchdog() {
    [ -e /dev/watchdog ] && { [ -n "${WILL_HAVE_WATCHDOG:-}" ] || systemctl show -p RuntimeWatchdogUSec --value | grep -q '^[1-9]'; }
}

can_prove_kept_set() { has_tryboot && has_watchdog; }

# Some firmware does not find the automatic initramfs under a prefix. The kernel alone mounts only a partition whose
# drivers are built in.
needs_unnamed_initramfs() {
    ! stock_config | grep -Eq '^\s*(initramfs\s|ramfsfile\s*=)' && stock_config | grep -Eq '^\s*auto_initramfs\s*=\s*[1-9]' || return 1
    ! grep -Eq '(^| )root=(PARTUUID=|/dev/(mmcblk|nvme|sd))' "$CARD/cmdline.txt" || grep -Eq '(^| )(overlayroot|boot|cryptdevice)=' "$CARD/cmdline.txt" ||
        grep -Eqs "^($(findmnt -n -o FSTYPE / | tail -n 1)|mmc_block|nvme|sd_mod) " /proc/modules
}

may_select_kept() {
    case $(proof) in
    passed) ;;
    failed) return 1 ;;
    *) ! can_prove_kept_set && ! needs_unnamed_initramfs ;;
    esac
}

# Usage: bounded_cmdline FILE [WORD]
# Prints a command line with which a failed boot ends in a reset. Before Linux 6.5, rootwait has no limit. Without
# watchdog_disarm=0, Pi OS's initramfs stops the firmware's watchdog.
bounded_cmdline() {
    if printf '%s\n' 6.5 "$(uname -r)" | sort -V -C; then limit=rootwait=60; else limit=rootdelay=20; fi
    head -n 1 "$1" | tr -d '\r\n' | sed -E "s/(^|\\s)rootwait(=\\S*)?(\\s|\$)/\\1$limit\\3/g"
    if has_watchdog; then printf ' %s' watchdog_disarm=0; fi
    echo " panic=10 edgelab.try${2:+ $2}"
}

# Usage: write_try [kept]
# A try of the stock set, or of the kept one. Firmware that drops the prefix reads the stock set's edgelab.try, which lacks
# the word edgelab.kept.
write_try() {
    bounded_cmdline "$CARD/cmdline.txt" >"$RUN/text" && replace edgelab.try "$RUN/text" || return
    [ -z "${1:-}" ] || { bounded_cmdline "$KEPT/cmdline.txt" edgelab.kept >"$RUN/text" && replace edgelab/edgelab.try "$RUN/text"; } || return
    {
        echo "# Written by edgelab.testbed.harden."
        [ -z "${1:-}" ] || echo "$SELECTION"
        stock_config
        printf '\n%s\n' '[all]' cmdline=edgelab.try
        ! has_watchdog || echo kernel_watchdog_timeout=120
    } >"$RUN/text"
    replace tryboot.txt "$RUN/text"
}

remove_try() { rm -f "$CARD/tryboot.txt" "$CARD/edgelab.try" "$KEPT/edgelab.try" "$CARD/edgelab.new" && flush; }
