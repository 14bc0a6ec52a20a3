---
# Any host will do, since none is reached. With localhost alone, --limit would skip the play.
- name: Rebuild the report
  hosts: localhost:all
  gather_facts: false
  strategy: linear
  tasks:
    - name: Write the report  # noqa: run-once[task]
      edgelab.testbed._run:
        step: report
      run_once: true
