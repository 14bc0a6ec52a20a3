#!/bin/sh
# What a file's bytes show, whoever wrote them.

# What no text holds in any encoding: a NUL, a control character beside a high byte, or a run of erased or unused codes.
__GARBAGE='\x00|[\x01-\x06\x10-\x1a\x1c-\x1f][\x80-\xff]|[\x80-\xff][\x01-\x06\x10-\x1a\x1c-\x1f]|[\x80-\x9f]{6}|\xff{4}'

# Prints those of the given text files that hold garbage.
__files_with_garbage() { grep -slaP "$__GARBAGE" "$@"; }

__has_garbage() { grep -qsaP "$__GARBAGE" "$1"; }

# Usage: __prints_text COMMAND...
# True if it prints anything but line ends and NULs, which the shell drops.
__prints_text() {
    # bash warns when it drops a NUL. A crash must be heard, so the command then runs again.
    { printed_text=$("$@"); } 2>/dev/null
    [ $? -le 128 ] || "$@" >/dev/null
    [ -n "$printed_text" ]
}

# Usage: __torn_files FILE...
# Only for a package manager's own tables, in which it ends every line. Prints those that hold garbage or end in mid-line.
__torn_files() {
    __files_with_garbage "$@"
    ! __prints_text tail -q -c 1 "$@" || __files_without_last_newline "$@"
}

__files_without_last_newline() {
    tail -v -c 1 "$@" 2>/dev/null | tr '\000' 0 |
        awk '/^==> .* <==$/ { file = substr($0, 5, length - 8); next } $0 != "" { print file }'
}

__is_torn() { __has_garbage "$1" || __prints_text tail -c 1 "$1"; }

# Prints the lines of a text file that its damage has spared.
__whole_lines() { { cat "$1" 2>/dev/null; printf '\000'; } | grep -avP "$__GARBAGE"; }

# True when a file starts or ends with a block of NULs: its size reached the disk and its data did not.
__is_zeroed() { [ -s "$1" ] && { __prints_only_nuls head -c 4096 "$1" || __prints_only_nuls tail -c 4096 "$1"; }; }

# Usage: __prints_only_nuls COMMAND...
# True if it prints nothing, too.
__prints_only_nuls() { ! __prints_text "$@" && [ "$("$@" | tr -d '\000' | wc -c)" = 0 ]; }

# True for a file that is empty, or holds nothing but NULs.
__is_blank() {
    [ -f "$1" ] || return 1
    [ ! -s "$1" ] || { ! __prints_text head -c 64 "$1" && [ "$(tr -d '\000' <"$1" | head -c 1 | wc -c)" = 0 ]; }
}

# Usage: __is_truncated_copy FILE ORIGINAL
__is_truncated_copy() { ! cmp -s "$1" "$2" && cmp -s -n "$(wc -c <"$1")" "$1" "$2"; }

__is_elf() { [ "$(od -A n -t x1 -N 4 "$1" 2>/dev/null)" = " 7f 45 4c 46" ]; }

# True for a little-endian ELF file that ends before the table of sections that its header announces.
__is_truncated_elf() { __is_elf "$1" && od -A n -t u1 -N 64 -v "$1" | __ends_before_its_sections "$(wc -c <"$1")"; }

# Usage: __ends_before_its_sections SIZE
# Reads an ELF header, as bytes in decimal.
__ends_before_its_sections() {
    awk -v size="$1" '
        function number(at, width,  sum) { while (width--) sum = sum * 256 + byte[at + width]; return sum }
        { for (i = 1; i <= NF; i++) byte[count++] = $i }
        END {
            word = 4 * byte[4]
            sections_end = number(24 + 2 * word, word) + number(34 + 3 * word, 2) * number(36 + 3 * word, 2)
            exit !(size < 52 || byte[5] == 1 && size < sections_end)
        }
    '
}

# Usage: __is_another_build FILE SIZE_OF_THE_PACKAGED_ONE
# Damage does not change the size of an ELF file, unless it truncates it.
__is_another_build() { __is_elf "$1" && [ "$(wc -c <"$1")" != "$2" ] && ! __is_truncated_elf "$1"; }
