"""The commands of the example CI files."""

import yaml
from support.playbooks import CHECKOUT

FOLDER = CHECKOUT / "examples/ci"
GITLAB, GITHUB = (yaml.safe_load((FOLDER / f"{name}.yml").read_text()) for name in ("gitlab-ci", "github-actions"))
#: Each job's script, in the order in which the jobs run.
GITLAB_SCRIPTS = {stage: GITLAB[stage]["script"] for stage in GITLAB["stages"]}
GITHUB_SCRIPTS = {name: "".join(step.get("run", "") for step in job["steps"]) for name, job in GITHUB["jobs"].items()}
