---
- name: Plant a bug that empties the kernel's command line for some milliseconds
  ansible.builtin.lineinfile:
    path: /usr/local/sbin/boot-slot
    search_string: conv=notrunc,fsync
    line: >-
      sed "s/slot=./slot=$2/" "$cmdline" | python3 -ISc 'import os, sys; line = sys.stdin.buffer.read();
      file = os.open(sys.argv[1], os.O_WRONLY | os.O_TRUNC); os.fsync(file); os.write(file, line); os.fsync(file)' "$cmdline"
  become: true
