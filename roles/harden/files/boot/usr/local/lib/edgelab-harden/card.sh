#!/bin/sh
# The two sets of boot files on a Pi's FAT partition: the stock one, which packages overwrite, and the kept one.
# One line of config.txt selects the kept set. Neither set is written to while it is the one that boots.

CARD=/boot/firmware
KEPT=$CARD/edgelab
NOTES=/var/lib/edgelab-harden/boot
REMARK='# From edgelab.testbed.harden: with the next line, edgelab/cmdline.txt is the one that boots.'
SELECTION=os_prefix=edgelab/

is_selected() { grep -qs "^$SELECTION" "$CARD/config.txt"; }

config_on_card() { sed -e "\\|^$REMARK|d" -e "\\|^$SELECTION|d" "$CARD/config.txt"; }

# Debian's hook writes config.txt anew. Until the files that it names are to boot, that text waits in $NOTES.
stock_config() { if [ -e "$NOTES/config.txt" ]; then cat "$NOTES/config.txt"; else config_on_card; fi; }

is_config_generated() { grep -qs ">$CARD/config.txt" /etc/kernel/postinst.d/z50-raspi-firmware; }

# Reads a config.txt, and prints the files that it names for any model.
named_files() {
    sed -En 's/^\s*((kernel|ramfsfile|device_tree|armstub)\s*=|initramfs\s)\s*(\S+).*/\3/; T; s/,/\n/g; p'
}

# Prints the stock files to which os_prefix applies.
stock_files() (
    cd "$CARD" || exit
    # shellcheck disable=SC2035 # a name goes on as it is
    for name in kernel*.img initramfs* cmdline.txt armstub*.bin *.dtb overlays/* $(stock_config | named_files); do
        [ ! -f "$name" ] || printf '%s\n' "$name"
    done | sort -u
)

# Usage: on_stock_files COMMAND...
on_stock_files() (cd "$CARD" && stock_files | xargs -d '\n' "$@" --)

# Changes whenever either set does, and reads no file.
signature() {
    on_stock_files stat -c '%n %s %Y'
    stat -c '%n %s %Y' "$KEPT"/* "$NOTES/config.txt" 2>/dev/null
}

is_kept_whole() (cd "$KEPT" 2>/dev/null && md5sum --status -c md5sums 2>/dev/null)

are_sets_alike() { [ ! -e "$NOTES/config.txt" ] && on_stock_files md5sum | cmp -s - "$KEPT/md5sums"; }

select_stock() {
    stock_config >"$RUN/text" && replace config.txt "$RUN/text" && rm -f "$NOTES/config.txt" && sync -f "$NOTES"
}

select_kept() {
    printf '%s\n' "$REMARK" "$SELECTION" | cat - "$CARD/config.txt" >"$RUN/text" && replace config.txt "$RUN/text"
}

# raspi-config follows the prefix, and so edits the kept command line. The stock one gets that edit too.
adopt_edit() {
    is_selected && grep -qs root= "$KEPT/cmdline.txt" || return 0
    sum=$(cd "$KEPT" && md5sum cmdline.txt)
    if [ ! -f "$KEPT/md5sums" ] || grep -qxF "$sum" "$KEPT/md5sums"; then return 0; fi
    stock_sum=$(cd "$CARD" && md5sum cmdline.txt)
    if [ "$stock_sum" != "$sum" ] && ! grep -qxF "$stock_sum" "$KEPT/md5sums" && [ -s "$CARD/cmdline.txt" ]; then
        replace cmdline.txt.replaced "$CARD/cmdline.txt" || return
        log "both command lines were edited; edgelab/cmdline.txt holds, and the other is now cmdline.txt.replaced"
    fi
    sed "s/.*  cmdline.txt\$/$sum/" "$KEPT/md5sums" >"$RUN/text"
    replace cmdline.txt "$KEPT/cmdline.txt" && replace edgelab/md5sums "$RUN/text"
}

# Copies the stock set, and reads the copy back from the card.
fill_kept() {
    rm -rf "$KEPT" && flush && mkdir "$KEPT" || return
    on_stock_files cp --parents -t "$KEPT" && on_stock_files md5sum >"$KEPT/md5sums" || return
    # Without this file, the firmware would take the stock overlays.
    mkdir -p "$KEPT/overlays" && touch "$KEPT/overlays/README" && flush || return
    echo 1 >/proc/sys/vm/drop_caches
    is_kept_whole
}
