#!/bin/sh
# Does the disk honour a flush? Writes numbered pages of 4 KiB, round and round in a file of 16 MiB in $FOLDER.
# Each of a page's eight sectors repeats "PAGE SECTOR CHECKSUM ", so a part of another page, or garbage, shows.
file=$FOLDER/edgelab.pages
SLOTS=4096
# The slots of the oldest pages may have been written again by pages whose acknowledgements never arrived.
JUDGED=3072

clean_up() { rm -f "$file"; }

# Usage: page NUMBER
page() {
    for sector in 0 1 2 3 4 5 6 7; do
        for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do
            printf '%016d %d %012d ' "$1" "$sector" $((($1 * 40503 + sector * 9973) % 1000000007))
        done
    done
}

write() {
    mkdir -p "$FOLDER" && clean_up && dd if=/dev/zero of="$file" bs=4096 count=$SLOTS status=none && sync || exit
    # The blocks of an earlier trial's file can come back in this one.
    number=$(($(od -A n -N 2 -t u2 /dev/urandom) * 1000000))
    while number=$((number + 1)); do
        page "$number" | dd of="$file" bs=4096 seek=$((number % SLOTS)) iflag=fullblock conv=notrunc,fsync status=none || exit
        echo "$number"
    done
}

verify() {
    [ -f "$file" ] || exec sed 's/$/\tlost/'
    cksum "$file" >/dev/null || exit
    { LC_ALL=C tr '\000' z <"$file" | LC_ALL=C tr -c '0-9 z' '?' | fold -b -w 512 && printf '\nend\n' && cat; } | faulty_pages
}

# Reads the file's sectors, with z for NUL; "end"; and the acknowledged numbers. Prints "NUMBER<tab>KIND" for each page
# that is lost, since its slot still holds an older one; torn, since it holds parts of both; or damaged.
faulty_pages() {
    awk -v slots=$SLOTS -v judged=$JUDGED '
        function page_in(text, sector,   number, word, i, whole) {
            if (length(text) == 512 && text !~ /[^z]/) return 0
            number = substr(text, 1, 16) + 0
            word = sprintf("%016.0f %d %012.0f ", number, sector, (number * 40503 + sector * 9973) % 1000000007)
            for (i = 0; i < 16; i++) whole = whole word
            return text == whole ? number : -1
        }
        has_ended { acknowledged[++count % judged] = $0; next }
        $0 == "end" { has_ended = 1; next }
        $0 != "" { holds[NR - 1] = page_in($0, (NR - 1) % 8) }
        END {
            for (i in acknowledged) {
                number = acknowledged[i] + 0; whole = garbled = 0
                for (sector = number % slots * 8; sector < number % slots * 8 + 8; sector++) {
                    if (!(sector in holds) || holds[sector] < 0) garbled++
                    else if (holds[sector] == number) whole++
                }
                if (whole < 8) print acknowledged[i] "\t" (garbled ? "damaged" : whole ? "torn" : "lost")
            }
            exit !has_ended
        }
    '
}
