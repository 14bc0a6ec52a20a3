#!/bin/bash
# Usage: bare_trial.sh PLUG_PORT RESTORE_COMMAND LINE SECONDS FROZEN_ARCHIVE SSH...
# A trial's steps with no Ansible, no Python and no checks, over one SSH connection for each boot. It cuts so many
# seconds after the update prints the line. The working folder has each verb's script, and the plug's two messages.
set -eu
port=$1 restore=$2 line=$3 seconds=$4 archive=$5
shift 5
ssh=("$1" -oControlPath=control "${@:2}")

connect() { until "${ssh[0]}" -MNf -oConnectTimeout=2 "${ssh[@]:1}"; do sleep 0.5; done; }
hang_up() { "${ssh[0]}" -O exit "${ssh[@]:1}" || true; }
as_root() { cat password "$2" | "${ssh[@]}" "sudo -S -p '' sh -c '$1'"; }
verb() { as_root 'exec sh -s' "$1"; }
plug() { exec 3<>"/dev/tcp/127.0.0.1/$port" && cat "$1" >&3 && head -c 4 <&3 >/dev/null; }

sh -c "$restore"
connect
as_root 'mkdir -p /var/lib/edgelab-testbed && tar -C /var/lib/edgelab-testbed -xmf -' "$archive"
verb start
grep -m 1 -F "$line" < <(verb update | tee -p /dev/null)
sleep "$seconds"
plug off
hang_up
sleep 2
plug on
connect
verb look
verb update || true
verb repair
verb reboot || true
while "${ssh[0]}" -O check "${ssh[@]:1}"; do sleep 0.2; done
until connect && "${ssh[@]}" true; do sleep 0.5; done
verb look
hang_up
