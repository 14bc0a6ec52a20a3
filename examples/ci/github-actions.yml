---
# The weekly routine: test, gate, roll out, status. Save it in .github/workflows.
# Each runner needs this collection, its requirements and jq. Those with the label lab run the trials. One runner has
# the label fleet: it reaches the devices, and keeps what must outlast a workflow in ~/edgelab.
name: Weekly update

"on":
  schedule:
    - cron: 0 2 * * 2
  workflow_dispatch:

permissions:
  contents: read

concurrency: fleet

env:
  BENCH: bench.yml
  FLEET: site.yml
  PARTS: "2"
  WEEK: ${{ github.run_number }}
  ANSIBLE_FORKS: "50"

jobs:
  last-week:
    runs-on: [self-hosted, fleet]
    steps:
      - uses: actions/checkout@v4
      - run: |
          mkdir -p ~/edgelab/last earlier
          cp -r ~/edgelab/last/. earlier
          date >earlier/copied
      - uses: actions/upload-artifact@v4
        with: {name: earlier, path: earlier, retention-days: 1}

  test:
    needs: last-week
    runs-on: [self-hosted, lab]
    strategy:
      fail-fast: false
      matrix:
        part: [1, 2]
    env:
      PART: ${{ matrix.part }}
    # The gate judges the parts together.
    continue-on-error: true
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: earlier, path: earlier}
      - run: |
          ansible-playbook edgelab.testbed.resilience -i "$BENCH" -e "testbed_results_dir=week-$WEEK testbed_run=part-$PART"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: "part-${{ matrix.part }}", path: "week-${{ env.WEEK }}/part-${{ matrix.part }}"}

  gate:
    needs: test
    runs-on: [self-hosted, lab]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: part-*, path: "week-${{ env.WEEK }}"}
      - run: |
          ansible-playbook edgelab.testbed.report -i "$BENCH" -e "report_inputs=week-$WEEK report_dir=report"
          jq -e ".status == \"passed\" and (.runs | length) == $PARTS" report/summary.json
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: report, path: report}

  roll-out:
    needs: gate
    runs-on: [self-hosted, fleet]
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: part-*, path: "week-${{ env.WEEK }}"}
      - run: |
          run=rollout-$WEEK-$(date +%s)
          ansible-playbook edgelab.testbed.update -i "$FLEET" \
            -e "update_from=week-$WEEK testbed_results_dir=$HOME/edgelab/results testbed_run=$run" || status=$?
          cp -r ~/edgelab/results/"$run" rollout
          jq -e '.update | .stopped_by == [] and .updated + .current > 0' rollout/summary.json
          rm -rf ~/edgelab/last && cp -r "week-$WEEK" ~/edgelab/last
          exit "${status:-0}"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: rollout, path: rollout, overwrite: true}

  status:
    needs: roll-out
    if: always()
    runs-on: [self-hosted, fleet]
    steps:
      - uses: actions/checkout@v4
      - run: |
          ansible-playbook edgelab.testbed.status -i "$FLEET" -e "testbed_results_dir=. testbed_run=status"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: status, path: status, overwrite: true}
