#!/bin/sh
# The conditions that can make a comparison unfair. What cannot be read is left empty.

: "${SYS:=/sys}"

first_line_of() { cat "$@" 2>/dev/null | tr -d '\000' | grep -m 1 .; }

cpu_field() { sed -n "s/^$1[[:space:]]*: //p" /proc/cpuinfo | head -n 1; }

storage() {
    source=$(findmnt -n -o SOURCE --nofsroot -T . | tail -n 1)
    disk=$(lsblk -n -r -s -o KNAME "$source" 2>/dev/null | tail -n 1)
    [ -n "$disk" ] || return 0
    echo "$(first_line_of "$SYS/block/$disk/device/model" "$SYS/block/$disk/device/name" || echo "$disk")," \
        "$(($(first_line_of "$SYS/block/$disk/size") / 1953125)) GB"
}

# QEMU calls itself "kvm" only when the CPU is real, and its user mode reports another machine than the kernel's.
is_emulated() {
    # The lab's Pi shows no other sign.
    ! grep -qs edgelab.emulated /proc/cmdline || return 0
    case $(systemd-detect-virt --vm 2>/dev/null) in qemu | bochs) return 0 ;; esac
    case $(cpu_field 'model name') in *'QEMU TCG'*) return 0 ;; esac
    case $(first_line_of /proc/sys/kernel/arch):$(uname -m) in x86_64:a* | aarch64:x86*) return 0 ;; esac
    return 1
}

conditions() {
    policy=$SYS/devices/system/cpu/cpu0/cpufreq
    fact kernel "$(uname -r)"
    fact machine "$(uname -m)"
    fact libc "$(getconf GNU_LIBC_VERSION || ldd --version 2>&1 | head -n 1)"
    fact compiler "$(cc --version 2>/dev/null | head -n 1)"
    fact page_size "$(getconf PAGESIZE)"
    fact filesystem "$(findmnt -n -o FSTYPE -T . | tail -n 1)"
    fact storage "$(storage)"
    fact cpu "$(first_line_of "$SYS/firmware/devicetree/base/model" || cpu_field 'model name')"
    fact cores "$(nproc)"
    fact max_khz "$(first_line_of "$policy/scaling_max_freq" || cpu_field 'cpu MHz' | sed 's/\..*/000/')"
    fact governor "$(first_line_of "$policy/scaling_governor")"
    fact emulated "$(is_emulated && echo yes)"
    fact free_mib "$(df -Pm . | awk 'END { print $4 }')"
}

# Prints kHz, thousandths of a degree, whether it is throttled now, how often it has been, and whether its voltage is
# too low; or - for each.
# This runs beside the measurement, so it starts as few processes as possible.
sensors() {
    khz=- heat=- limited=- events=- weak=-
    read -r khz 2>/dev/null <"$SYS/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq"
    read -r heat 2>/dev/null <"$SYS/class/thermal/thermal_zone0/temp"
    read -r events 2>/dev/null <"$SYS/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count"
    # A Pi's firmware slows the CPU without telling the kernel. Its low four bits describe this moment.
    if read -r bits 2>/dev/null <"$SYS/devices/platform/soc/soc:firmware/get_throttled" ||
        { have vcgencmd && bits=$(vcgencmd get_throttled) && bits=${bits#*0x}; }; then
        case $bits in '' | *[!0-9a-fA-F]*) ;; *) limited=$((0x$bits & 15)) weak=$((0x$bits & 1)) ;; esac
    fi
    for sensor in "$SYS"/class/hwmon/hwmon*; do
        read -r kind 2>/dev/null <"$sensor/name" || continue
        if [ "$kind" = rpi_volt ] && [ "$weak" != 1 ]; then read -r weak <"$sensor/in0_lcrit_alarm"; fi
    done
    for cooler in "$SYS"/class/thermal/cooling_device*; do
        read -r kind 2>/dev/null <"$cooler/type" || continue
        case $kind in *cpufreq* | Processor) ;; *) continue ;; esac
        read -r state <"$cooler/cur_state"
        case $limited in - | 0) limited=$state ;; esac
    done
    echo "${khz:--} ${heat:--} ${limited:--} ${events:--} ${weak:--}"
}
