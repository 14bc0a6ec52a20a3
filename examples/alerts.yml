---
# Prometheus rules for the metrics of hardened devices. Name this file under rule_files.
groups:
  - name: edgelab
    rules:
      - alert: DeviceCannotRepairItself
        expr: edgelab_self_repair_attempts_used > 0
        # One attempt may take an hour.
        for: 70m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is not sound after its self-repair. Run recover."

      - alert: DeviceRepairedItself
        # By the count, since a Pi's clock is behind after an outage. The second half covers an outage of over a day.
        expr: >-
          edgelab_self_repairs > min_over_time(edgelab_self_repairs[1d])
          or edgelab_self_repairs > last_over_time(edgelab_self_repairs[90d] offset 1d)
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} ran its self-repair in the last day."

      - alert: DeviceFellBackToOldBootFiles
        expr: >-
          edgelab_boot_fallbacks > min_over_time(edgelab_boot_fallbacks[1d])
          or edgelab_boot_fallbacks > last_over_time(edgelab_boot_fallbacks[90d] offset 1d)
        labels:
          severity: warning
        annotations:
          summary: "The new boot files of {{ $labels.instance }} failed their try."

      - alert: DeviceHasWeakSupply
        expr: edgelab_under_voltage == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has had under-voltage since its boot."
