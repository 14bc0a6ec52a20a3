#!/bin/sh
# Ends a package manager's run that makes no progress. A slow device is not hurried: output, work for the CPU and a wait
# for the disk all count as progress.

# Busy or not, no run takes longer.
__LONGEST_RUN_SECONDS=10800

# Usage: __with_time_limit COMMAND...
# If it had to end a process, $WORK/stalled says why.
__with_time_limit() (
    rm -f "$WORK/stalled"
    read -r limited_pid _ </proc/self/stat
    (__end_when_stalled "$limited_pid" </dev/null >/dev/null 2>&1 4>&- &)
    "$@"
)

# Usage: __descendants_of PID
# Reads /proc/*/stat. Prints "PID TICKS STATE NAME" for each process below that one, parents first.
__descendants_of() {
    awk -v root="$1" '
        function list(pid,  count, child, i) {
            count = split(children[pid], child, " ")
            for (i = 1; i <= count; i++) { print child[i], about[child[i]]; list(child[i]) }
        }
        {
            pid = $1; name = $0; sub(/^[^(]*\(/, "", name); sub(/\)[^)]*$/, "", name); sub(/.*\) /, "")
            children[$2] = children[$2] " " pid; about[pid] = ($12 + $13 + $14 + $15) " " $1 " " name
        }
        END { list(root) }
    '
}

__processes_below() { cat /proc/[0-9]*/stat | __descendants_of "$1"; }

# Usage: __end_when_stalled PID
__end_when_stalled() {
    started=$(__uptime) progressed=$(__uptime) size=0 ticks=0 kills=0
    while sleep 5 && kill -0 "$1"; do
        __processes_below "$1" >"$WORK/processes"
        last_size=$size last_ticks=$ticks size=$(wc -c <"$STATE/rollout/log") ticks=0
        while read -r _ own_ticks state _; do
            ticks=$((ticks + own_ticks))
            [ "$state" != D ] || progressed=$(__uptime)
        done <"$WORK/processes"
        # 25 ticks are a twentieth of one core, which is more than a script takes to poll for something.
        if [ "$size" != "$last_size" ] || [ $((ticks - last_ticks)) -ge 25 ]; then progressed=$(__uptime); fi
        if [ $(($(__uptime) - started)) -ge "$__LONGEST_RUN_SECONDS" ]; then
            why="did not end within $((__LONGEST_RUN_SECONDS / 3600)) hours"
        elif [ $(($(__uptime) - progressed)) -ge "$ROLLOUT_CONFIRM" ]; then
            why="made no progress for $ROLLOUT_CONFIRM s"
        else
            continue
        fi
        __end_stalled_processes "$1" $((kills += 1)) "$why"
        progressed=$(__uptime)
    done
}

# Usage: __end_stalled_processes PID COUNT WHY
# The first three times it ends only what the package manager waits for, so that the package manager can tidy up.
__end_stalled_processes() {
    manager=$(! __have holders || holders | cut -d ' ' -f 2 | grep -Fx "$(cut -d ' ' -f 1 "$WORK/processes")" | tail -n 1)
    scripts=$([ -z "$manager" ] || [ "$2" -gt 3 ] || __processes_below "$manager")
    [ -e "$WORK/stalled" ] || __say "$3${scripts:+, in $(__say "$scripts" | head -n 1 | cut -d ' ' -f 4-)}" >"$WORK/stalled"
    __say "${scripts:-$1$__NEWLINE$(cat "$WORK/processes")}" | while read -r pid _; do kill -KILL "$pid"; done
}
