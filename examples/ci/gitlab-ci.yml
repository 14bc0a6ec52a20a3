---
# The weekly routine: test, gate, roll out, status. Save it as .gitlab-ci.yml, and give it a weekly schedule.
# Each runner needs this collection, its requirements and jq. Those with the tag lab run the trials. One runner has the
# tag fleet: it reaches the devices, and keeps what must outlast a pipeline in ~/edgelab.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

stages: [last-week, test, gate, roll-out, status]

variables:
  BENCH: bench.yml
  FLEET: site.yml
  PARTS: "2"
  WEEK: $CI_PIPELINE_IID
  ANSIBLE_FORKS: "50"

last-week:
  stage: last-week
  tags: [fleet]
  script: |
    mkdir -p ~/edgelab/last earlier
    cp -r ~/edgelab/last/. earlier
    date >earlier/copied
  artifacts:
    paths: [earlier]
    expire_in: 1 day

test:
  stage: test
  tags: [lab]
  parallel:
    matrix:
      - PART: ["1", "2"]
  timeout: 6h
  # The gate judges the parts together.
  allow_failure: true
  script: |
    ansible-playbook edgelab.testbed.resilience -i "$BENCH" -e "testbed_results_dir=week-$WEEK testbed_run=part-$PART"
  artifacts:
    when: always
    paths: [week-*]

gate:
  stage: gate
  tags: [lab]
  script: |
    ansible-playbook edgelab.testbed.report -i "$BENCH" -e "report_inputs=week-$WEEK report_dir=report"
    jq -e ".status == \"passed\" and (.runs | length) == $PARTS" report/summary.json
  artifacts:
    when: always
    paths: [report]
    reports:
      junit: report/junit.xml

roll-out:
  stage: roll-out
  tags: [fleet]
  resource_group: fleet
  timeout: 24h
  script: |
    run=rollout-$WEEK-$(date +%s)
    ansible-playbook edgelab.testbed.update -i "$FLEET" \
      -e "update_from=week-$WEEK testbed_results_dir=$HOME/edgelab/results testbed_run=$run" || status=$?
    cp -r ~/edgelab/results/"$run" rollout
    jq -e '.update | .stopped_by == [] and .updated + .current > 0' rollout/summary.json
    rm -rf ~/edgelab/last && cp -r "week-$WEEK" ~/edgelab/last
    exit "${status:-0}"
  artifacts:
    when: always
    paths: [rollout]

status:
  stage: status
  tags: [fleet]
  when: always
  dependencies: []
  script: |
    ansible-playbook edgelab.testbed.status -i "$FLEET" -e "testbed_results_dir=. testbed_run=status"
  artifacts:
    when: always
    paths: [status]
