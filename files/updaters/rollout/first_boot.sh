#!/bin/sh
# Judges the first boot of an update that the rollout could not reboot. That boot may be an outage weeks later, so the
# device waits for no controller, and looks only at what was well before the update.

__first_boot_flaws() {
    __watch_affected_units && __retire_stopped_units && __watch_affected_units
    { __services_down | sed 's/^/finding service_down /'; __checks_failing | sed 's/^/finding check_failed /'; __examine_try; } | sed -n 's/^finding //p'
    __looping_services | while read -r unit; do
        case " $SERVICES " in *" $unit "* | *" ${unit%.service} "*) __say service_down "$unit" ;; esac
    done
    __routes >"$WORK/routes"
    __rollout_note network | grep route | __unseen_lines "$WORK/routes" | sed 's/^/it has no network /; q'
}

# The update is proved once nothing has failed for $ROLLOUT_GRACE s, and rolled back once something has failed throughout
# $ROLLOUT_BOOT_PATIENCE s. A device that does neither keeps both versions, for the next run to judge.
__check_first_boot() {
    __say doing "checking its first boot on the new versions"
    while __is_trying_boot_files; do sleep 5; done
    __await_any_shutdown
    __retire_disabled_units
    passed=$(__uptime) failed=$(__uptime)
    last_look=$((passed + 3 * ROLLOUT_BOOT_PATIENCE))
    while [ "$(__uptime)" -lt "$last_look" ]; do
        flaws=$(__summarize_flaws __first_boot_flaws)
        if [ "$flaws" = none ]; then passed=$(__uptime); else failed=$(__uptime); fi
        if [ $((passed - failed)) -ge "$ROLLOUT_GRACE" ]; then
            __close_update
            return
        elif [ $((failed - passed)) -ge "$ROLLOUT_BOOT_PATIENCE" ]; then
            # If it cannot be rolled back, other packages have changed since, and any of them may be at fault.
            if ! __may_roll_back || [ -n "$(__rollback_obstacle)" ]; then break; fi
            __roll_back_if_flawed "at its next boot, $flaws"
            return
        fi
        sleep 5
    done
    __stop_resuming_at_boot
}
