---
- name: Measure the device
  when: not ansible_check_mode
  block:
    - name: Start the lab device
      ansible.builtin.include_role:
        name: edgelab.testbed._lab
      when: __measure_checked.is_lab

    - name: Take the measurements
      edgelab.testbed._measure:
        step: measure
        suite: "{{ __measure_suite }}"
        run: "{{ __run_opened }}"
      become: true

  rescue:
    - name: Record why this device stopped
      edgelab.testbed._measure:
        step: record_stop
        suite: "{{ __measure_suite }}"
        run: "{{ __run_opened }}"
        cause: "{{ ansible_failed_result }}"
