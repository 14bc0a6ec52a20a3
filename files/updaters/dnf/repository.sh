#!/bin/sh
# Makes a repository of the frozen update.

# Writes a repository's metadata, since devices have no createrepo.
index() (
    cd "$STATE/new" && mkdir -p repodata || exit
    format='%{NAME} %{ARCH} %{EPOCHNUM} %{VERSION} %{RELEASE} %{LONGSIZE}\n%{VENDOR}\n'
    for kind in PROVIDE REQUIRE CONFLICT OBSOLETE RECOMMEND SUPPLEMENT; do
        format="${format}[$kind\\t%{${kind}NAME}\\t%{${kind}FLAGS:depflags}\\t%{${kind}VERSION}\\n]"
    done
    {
        say '<metadata xmlns="http://linux.duke.edu/metadata/common" xmlns:rpm="http://linux.duke.edu/metadata/rpm">'
        for file; do
            rpm -qp --nosignature --qf "${format}[file\\t%{FILENAMES}\\n]" "$file" |
                describe_in_xml "${file##*/}" "$(sha256sum <"$file")" "$(wc -c <"$file")"
        done
        say '</metadata>'
    } >repodata/primary.xml
    printf '<repomd xmlns="http://linux.duke.edu/metadata/repo"><data type="primary">%s%.64s%s</data></repomd>\n' \
        '<checksum type="sha256">' "$(sha256sum <repodata/primary.xml)" \
        '</checksum><location href="repodata/primary.xml"/>' >repodata/repomd.xml
    check=1
    __rpm_all_signed "$@" || ! signatures_waived || check=0
    keys=$(repositories | __rpm_repositories_have_setting ^gpgkey= - | cut -d = -f 2- | sort -u | tr '\n' ' ')
    printf '%s\n' '[edgelab-frozen]' 'name=Frozen update' "baseurl=file://$STATE/new" "gpgcheck=$check" repo_gpgcheck=0 \
        "gpgkey=$keys" skip_if_unavailable=0 module_hotfixes=1 >frozen.repo
)

# Usage: describe_in_xml FILE_NAME SHA256 SIZE
# Reads a package in the format that index asks rpm for, and prints its element of primary.xml.
describe_in_xml() {
    awk -F '\t' -v file="$1" -v sum="${2%% *}" -v size="$3" '
        function put(name, value) { printf " %s=\"%s\"", name, value }
        BEGIN { split("< LT <= LE = EQ >= GE > GT", pair, " "); for (i = 1; i < 10; i += 2) flags[pair[i]] = pair[i + 1] }
        { sign = flags[$3]; gsub(/&/, "\\&amp;"); gsub(/</, "\\&lt;"); gsub(/>/, "\\&gt;"); gsub(/"/, "\\&quot;") }
        NR == 1 {
            split($0, tag, " ")
            printf "<package type=\"rpm\"><name>%s</name><arch>%s</arch><version", tag[1], tag[2]
            put("epoch", tag[3]); put("ver", tag[4]); put("rel", tag[5])
            printf "/><checksum type=\"sha256\" pkgid=\"YES\">%s</checksum><location href=\"%s\"/><size", sum, file
            put("package", size); put("installed", tag[6]); print "/><format>"
            next
        }
        NR == 2 { if ($0 != "(none)") print "<rpm:vendor>" $0 "</rpm:vendor>"; next }
        # Each kind is one list: the solver forgets a list when another of its kind begins.
        list && list != "rpm:" tolower($1) "s" { print "</" list ">"; list = "" }
        $1 == "file" { print "<file>" $2 "</file>"; next }
        $2 !~ /^rpmlib\(/ {
            if (!list) { list = "rpm:" tolower($1) "s"; print "<" list ">" }
            printf "<rpm:entry"; put("name", $2)
            if (sign) {
                put("flags", sign)
                if (at = index($4, ":")) put("epoch", substr($4, 1, at - 1))
                if (split(substr($4, at + 1), part, "-") > 1) put("rel", part[2])
                put("ver", part[1])
            }
            print "/>"
        }
        END { if (list) print "</" list ">"; print "</format></package>" }'
}
