#!/bin/sh
# Tests the programs that an examination relies on, and quotes their errors.
# A shell runs an empty program with success, so a tool counts as working only when it gives an answer.

__NEWLINE='
'

# When a tool fails, two lists of patterns say which packaged files are the cause, if they differ from their package.
# Any difference counts for those in $WORK/blamed. Those in $WORK/needed count only if they are missing or blank.
__blame_files_matching() { printf '%s\n' "$@" >>"$WORK/blamed"; }
__need_files_matching() { printf '%s\n' "$@" >>"$WORK/needed"; }

# Usage: __is_listed PATH blamed | needed
__is_listed() {
    [ ! -f "$WORK/$2" ] || while IFS= read -r pattern; do
        # shellcheck disable=SC2254 # a pattern
        case $1 in $pattern) return 0 ;; esac
    done <"$WORK/$2"
    return 1
}

# Usage: __blame_program PROGRAM
# For one that does not run. Blames the library that the loader names, or else the program and all that it loads.
__blame_program() (
    set -f
    loaded=$(export LD_DEBUG=libs && "$1" --version 2>&1 </dev/null)
    case $loaded in
    *"error while loading shared libraries: "*) library=${loaded##*libraries: } && library=${library%%:*} && __blame_files_matching "*/${library##*/}*" ;;
    *)
        # awk is a link to mawk or gawk.
        __blame_files_matching "*/${1#/}" "*bin/[mg]$1"
        for word in $loaded; do case $word in library=*) __blame_files_matching "*/${word#library=}*" ;; esac done
        ;;
    esac
)

# Blames the files that the error in $WORK/complaint names.
__blame_named_files() { grep -aoE '[[:alnum:]_.+-]*(/[[:alnum:]_.+-]*[[:alnum:]])+' "$WORK/complaint" | sed 's|^[^/]|*/&|' >>"$WORK/blamed"; }

# Usage: __report_broken TOOL OUTPUT
__report_broken() {
    __blame_program "$1"
    first_words=${2%%"$__NEWLINE"*}
    __finding tool_broken "$1: ${first_words:-prints nothing}"
}

# Usage: __expect_answer ANSWER TOOL ARGUMENT...
# The tool reads the two lines "b" and "a". A file saves a process, but only a pipe works when no file can be written.
__expect_answer() {
    right_answer=$1
    shift
    { answer=$("$@" <"$WORK/question" 2>&1); } 2>/dev/null
    [ "$answer" = "$right_answer" ] || answer=$(printf 'b\na\n' | "$@" 2>&1)
    [ "$answer" = "$right_answer" ] || __report_broken "$1" "$answer"
}

# Prints a finding for each tool of every examination that is broken. Only the shell's own commands judge them.
__examine_basic_tools() {
    { printf 'b\na\n' >"$WORK/question"; } 2>/dev/null
    __expect_answer c sed -n s/b/c/p
    __expect_answer a awk 'NR == 2'
    __expect_answer a grep a
    __expect_answer "a${__NEWLINE}b" sort
    __expect_answer "b${__NEWLINE}a" cat
    __expect_answer "b${__NEWLINE}a" tee
    __expect_answer "b${__NEWLINE}a" cut -c 1
    __expect_answer b head -n 1
    __expect_answer a tail -n 1
    __expect_answer a tr -d 'b\n'
    __expect_answer 2 wc -l
    __expect_answer "b a" xargs
    __expect_answer " 62" od -A n -t x1 -N 1
    __expect_answer "1491219681 4" cksum
    __expect_answer /dev/null find /dev/null
    __expect_answer / stat -c %n /
    for tool in cp mv rm mkdir chmod date; do
        # BusyBox knows no such option, and says so with status 1.
        answer=$("$tool" --version 2>&1)
        if [ $? -gt 1 ] || [ -z "$answer" ]; then __report_broken "$tool" "$answer"; fi
    done
    [ ! -e "$WORK/crashed" ] || __examine_after_crash
}

# Reads the error output of an examination, where the shell reports each program that crashed.
__shows_crash() {
    while IFS= read -r line; do
        case $line in *"Segmentation fault"* | *"Illegal instruction"* | *"Bus error"* | *"Floating point exception"* | *"Trace/breakpoint trap"* | Aborted*) return 0 ;; esac
    done
    return 1
}

# A tool with one damaged page can pass its test, and crash at real work. The shell does not say which one it was.
__examine_after_crash() {
    __have examine_without_tools || return 0
    for tool in sed awk grep sort cat tee cut head tail tr wc xargs od cksum find stat cp; do __blame_program "$tool"; done
    case $(examine_without_tools) in *"evidence needed "*) __finding tool_broken "a basic tool: it crashed, and differs from its package" ;; esac
}

# Usage: __is_working TOOL ARGUMENT...
__is_working() { [ -n "$("$@" 2>/dev/null)" ]; }

# The same, with a finding if it is not.
__tool_works() {
    [ -n "$("$@" 2>"$WORK/complaint")" ] && return
    __report_broken "$1" "$(__first_complaint)"
    return 1
}

# Prints the first error in $WORK/complaint on one line, or else its last words.
__first_complaint() {
    tr -c '\n -~' '?' <"$WORK/complaint" | sed "s|$WORK/[a-z]*||g" | __error_or_last_words
}

# Reads a tool's output. Prints its first error, or else its last words, on one line of at most 300 characters.
# A heading takes the next line with it.
__error_or_last_words() {
    awk '
        is_heading { sub(/^ +/, ""); said = said " " $0; exit }
        tolower($0) ~ /^e: |error/ { said = $0; is_heading = /:$/; if (!is_heading) exit; next }
        NF { said = $0 }
        END { print substr(said, 1, 300) }
    '
}

# Usage: __report_error TOOL
__report_error() {
    __blame_named_files
    error_words=$(__first_complaint)
    error_words=${error_words#"$1: "}
    __finding tool_error "$1: ${error_words:-it failed, and gave no reason}"
}

# Usage: __prove TOOL COMMAND...
# Any failure is a finding, whether or not we foresaw it.
__prove() {
    proven_tool=$1
    shift
    "$@" >"$WORK/complaint" 2>&1 && return
    # It crashed, or could not be started.
    [ $? -lt 126 ] || __blame_program "$proven_tool"
    __report_error "$proven_tool"
    return 1
}
