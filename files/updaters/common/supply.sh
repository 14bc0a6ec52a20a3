#!/bin/sh
# What a Raspberry Pi says of its power supply.

# True if the voltage has been too low since the boot. The kernel's driver clears the firmware's memory of that every two
# seconds, and logs it, so all three are asked.
__had_under_voltage() {
    for sensor in "${SYS:-/sys}"/class/hwmon/hwmon*; do
        if [ -e "$sensor/in0_lcrit_alarm" ] && grep -qsx rpi_volt "$sensor/name" && grep -qsx 1 "$sensor/in0_lcrit_alarm"; then return 0; fi
    done
    if __have vcgencmd && bits=$(vcgencmd get_throttled 2>/dev/null); then
        bits=${bits#*0x}
        case $bits in '' | *[!0-9a-fA-F]*) ;; *) [ $((0x$bits & 0x10001)) = 0 ] || return 0 ;; esac
    fi
    dmesg 2>/dev/null | grep -Eq 'Under-?voltage detected!'
}

__examine_supply() { ! __had_under_voltage || __note under_voltage "since the boot"; }

__supply_cautions() {
    ! __had_under_voltage || __caution "The device has reported under-voltage since its boot. A weak supply or a thin cable slows a Pi" \
        "and can damage its card, which the results would blame on the device. Replace them first."
}
