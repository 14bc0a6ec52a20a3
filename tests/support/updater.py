"""Calls an updater script's verbs in a container, the way the collection calls them on a device."""

from dataclasses import dataclass

from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters import script
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.lines import after, read_examinations


@dataclass
class Reply:
    status: int
    stdout: str
    stderr: str

    def after(self, word):
        return after(word, self.stdout.splitlines())

    @property
    def first(self):
        return read_examinations(self.stdout.splitlines())[0]

    @property
    def last(self):
        return read_examinations(self.stdout.splitlines())[-1]


def causes(examination):
    """Its findings, less what the tools say of them."""
    return [finding for finding in examination.findings if finding.code != "tool_error"]


class Updater:
    """Acts as after a real outage, with no baseline, until `begin_trial`."""

    def __init__(self, container, name):
        self.container, self.name, self.settings = container, name, {}
        self.sh = container.sh

    def run(self, *calls, **settings):
        result = self.container.pipe(script.assemble(self.name, self.settings | settings, *calls))
        # pytest shows this when a test fails.
        print(f"--- {', '.join(calls)}: exit {result.returncode}\n{result.stdout}{result.stderr}")
        return Reply(result.returncode, result.stdout, result.stderr)

    def begin_trial(self):
        """Freezes the update and takes the baseline. Returns the reply of stage."""
        staged = self.run("stage rewind", "baseline")
        assert staged.status == 0
        kept = ("pending ", "package ", "service ", "boot ")
        baseline = "".join(f"{line}\n" for line in staged.stdout.splitlines() if line.startswith(kept))
        self.settings = {"FROZEN": "1", "UPGRADE": "1", "BASELINE": baseline}
        self.settings["BASELINE"] += self.run("record").stdout
        for code, detail in self.run("examine").last.findings:
            self.settings["BASELINE"] += f"known {code} {detail}\n"
        return staged

    def rehearse_rewind(self):
        """As before a control, when nothing has been updated yet."""
        reply = self.run("rewind", "examine")
        assert (reply.status, reply.last.findings, reply.last.versions) == (0, [], "old")

    def stand_in(self, program, body):
        """Puts a shell script in a program's place."""
        path = f"/usr/local/bin/{program}"
        self.sh(f"cat >{path} <<'END'\n#!/bin/sh\n{body}\nEND\nchmod +x {path}")

    def fingerprint(self, root="/"):
        """A set that changes when any file under the root is written, made or removed."""
        return set(
            self.sh(f"find {root} -mindepth 1 -xdev -path /run -prune -o -printf '%p %s %T@ %C@\\n'").splitlines()
        )
