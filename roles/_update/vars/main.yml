---
__update_checked_by_host: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__update_checked'))) }}"
