"""Runs the collection on one seeded state, and holds the checker's view against what it said."""

import contextlib
import functools
import random
from dataclasses import dataclass, field

from support.containers import Container
from support.harm import checker, generator
from support.recovery import BOOT, harden_directly, recover
from support.updater import Updater

#: The states take these in turn.
SCENARIOS = (
    *("undamaged", "damaged", "interrupted", "hardened and interrupted", "trial"),
    *("hardened and undamaged", "damaged", "interrupted", "hardened and interrupted", "hardened, with damaged state"),
)


@dataclass
class Verdict:
    """Each list has what counts against one row of the table."""

    scenario: str
    story: list[str] = field(default_factory=list)
    statuses: list[str] = field(default_factory=list)
    owners_changes: int = 0
    altered: list[str] = field(default_factory=list)
    #: What the owner had told the package manager, and the damage itself erased from a file that the output names.
    erased: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)
    unrepaired: list[str] = field(default_factory=list)
    damaged_files: int = 0
    unnamed_files: list[str] = field(default_factory=list)
    damaged_state: int = 0
    unnamed_state: list[str] = field(default_factory=list)
    #: Damage that takes a baseline or a record to see: to the package manager's state, or to a generated file.
    unseen_state: list[str] = field(default_factory=list)
    #: The device passed for sound, and cannot install and remove a package.
    false_all_clear: bool = False
    #: Whether the kill fell where it left nothing to repair.
    is_missed: bool = False

    @property
    def faults(self):
        counted = [*self.altered, *self.false_alarms, *self.unrepaired, *self.unnamed_files, *self.unnamed_state]
        return counted + ["a false all-clear"] * self.false_all_clear


@functools.cache
def seconds_of(system, transaction):
    """For how long it changes the system."""
    with Container(system.image) as container:
        return int(container.sh(generator.interruption(system, transaction)).split()[0]) / 1000


class TooLateError(Exception):
    """The transaction had ended before the kill."""


class State:
    def __init__(self, system, container, scenario, chance):
        self.system, self.container, self.chance = system, container, chance
        self.verdict, self.output, self.owned = Verdict(scenario), "", {}
        #: The words that the damage has left nowhere in a file, by its path.
        self.erased_words = {}

    def live_in(self):
        for habit in generator.owners_habits(self.system, self.chance):
            self._do(habit)
        self.change(generator.owners_changes(self.system, self.chance))
        self.intent = checker.said(self.container, self.system.intent)

    def change(self, changes):
        changes = [change for change in changes if change.path not in self.owned]
        self._do("\n".join(change.command for change in changes) or ":")
        self.owned |= checker.contents(self.container, [change.path for change in changes])

    def _do(self, script):
        self.verdict.story.append(script)
        self.container.sh(f"{{ {script}\n}} >/dev/null 2>&1")

    def describe(self):
        return checker.said(self.container, f"{self.system.packages}\n{self.system.state}")

    def boot(self):
        booted = self.container.pipe(f"{BOOT}; status=$?; cat /run/edgelab-heal/lines; exit $status")
        print(booted.stdout)
        self.output += booted.stdout
        self.verdict.statuses.append("needs a visit" if booted.returncode else "booted")

    def recover_twice(self):
        for _ in range(2):
            health, output = recover(self.container, self.system.updater)
            self.output += output
            self.verdict.statuses.append(health.status)

    def undamaged(self, *, is_hardened):
        before = checker.everything(self.container)
        if is_hardened:
            self.boot()
        self.recover_twice()
        self.verdict.false_alarms += [f"called {it}" for it in self.verdict.statuses if it not in ("healthy", "booted")]
        self.verdict.false_alarms += [f"changed {it}" for it in sorted(checker.everything(self.container) ^ before)[:3]]

    def damaged(self, *, is_trial):
        packaged, _, pools = generator.inventory(self.system)
        updater = Updater(self.container, self.system.updater)
        if is_trial:
            updater.begin_trial()
        described = self.describe()
        intact = self._damage([packaged, *pools])
        if is_trial:
            repaired = updater.run("repair", UPGRADE="")
            self.output += repaired.stdout
            self.verdict.statuses.append("needs a visit" if repaired.last.findings else "repaired")
        else:
            self.recover_twice()
        state = {path for pool in pools[: len(self.system.state_pools)] for path in pool}
        is_right = self.describe() == described
        generated = {path: intact.pop(path) for path in pools[-1] if path in intact}
        self._judge_damage(intact, state, is_right, must_see_state=is_trial)
        self._judge_damage(generated, pools[-1], is_right, must_see_state=False)

    def _damage(self, pools):
        """Returns the victims as they were."""
        spared = [*self.owned, "/var/lib/dpkg/info/app2.prerm", "/usr/bin/app1"]
        kinds, script = generator.card_damage(pools, self.chance, spared)
        intact = checker.contents(self.container, list(kinds))
        self.container.sh(script)
        self.verdict.story += [f"{kind} {path}" for path, kind in kinds.items()]
        damaged = checker.contents(self.container, list(kinds))
        self.erased_words = {path: checker.words(intact[path]) - checker.words(damaged[path]) for path in kinds}
        return {path: content for path, content in intact.items() if content != damaged[path]}

    def _judge_damage(self, intact, state, is_state_right, *, must_see_state):
        now, verdict = checker.contents(self.container, list(intact)), self.verdict
        for path in intact:
            is_hidden = now[path] != intact[path] and not checker.is_named(path, self.output)
            if path not in state:
                verdict.damaged_files += 1
                verdict.unnamed_files += [f"{path} is not named"] * is_hidden
                continue
            verdict.damaged_state += must_see_state
            # Another victim, which is named, may be why the state differs.
            is_explained = "needs a visit" in verdict.statuses
            hidden = verdict.unnamed_state if must_see_state else verdict.unseen_state
            hidden += [f"{path} is not named"] * (is_hidden and not is_state_right and not is_explained)

    def interrupted(self, *, is_hardened, damages_state=False):
        transaction = self.system.transactions[0] if damages_state else self.chance.choice(self.system.transactions)
        seconds, untouched, life = seconds_of(self.system, transaction), self.describe(), list(self.verdict.story)
        deleted = [path for path, content in self.owned.items() if content is None]
        self.verdict.story.append(f"killed {transaction}")
        ended = self.container.sh(generator.interruption(self.system, transaction, self.chance.uniform(0, seconds)))
        if ended.endswith(" 0"):
            raise TooLateError
        intact = {}
        if damages_state and self.container.pipe("test -d /var/lib/edgelab-harden/new").returncode == 0:
            intact = self._damage([generator.files_in(self.container, self.system.transaction_state)])
        self.change(generator.owners_changes(self.system, self.chance, settings=False)[:2])
        if is_hardened:
            self.boot()
        else:
            self.recover_twice()
        end, (finished, twins_files) = self.describe(), self._twin(life, transaction, deleted)
        # pacman and rpm put back a deleted settings file in any upgrade, so the owner's own command has asked for that.
        now = checker.contents(self.container, deleted)
        self.owned |= {path: content for path, content in now.items() if content == twins_files[path]}
        # pacman deletes a package's entry before it writes the next, and without a record the reason goes with it.
        told = {name for name in finished if f"whether {name} was installed as a dependency" in self.output}
        is_right = end == untouched or end | told == finished
        self.verdict.is_missed = "step " not in self.output and "repaired" not in self.verdict.statuses
        if damages_state:
            self._judge_damage(intact, set(intact), is_right, must_see_state=True)
        elif not is_right or "needs a visit" in self.verdict.statuses:
            self.verdict.unrepaired.append(f"{self.verdict.statuses}: {sorted(end ^ finished)[:6]}")

    def _twin(self, life, transaction, paths):
        """Describes a device that has had the same life, and the same transaction with no kill. Adds those files."""
        with Container(self.system.image) as twin:
            twin.pipe("\n".join(f"{{ {script}\n}} </dev/null" for script in life))
            twin.sh(f"DEBIAN_FRONTEND=noninteractive {transaction}")
            return checker.said(twin, f"{self.system.packages}\n{self.system.state}"), checker.contents(twin, paths)

    def _was_erased_and_named(self, intent):
        subject = intent.split()[-1].encode()
        return any(subject in words and path in self.output for path, words in self.erased_words.items())

    def judge(self):
        verdict, now = self.verdict, checker.contents(self.container, list(self.owned))
        verdict.owners_changes = len(self.owned) + sum(it in self.system.habits for it in verdict.story)
        verdict.altered = [f"{path} is altered" for path, content in self.owned.items() if now[path] != content]
        # A device that needs a visit may be unable to say what it was told.
        if "needs a visit" not in verdict.statuses:
            intent = checker.said(self.container, self.system.intent)
            verdict.erased = sorted(filter(self._was_erased_and_named, self.intent - intent))
            verdict.altered += sorted((intent ^ self.intent) - set(verdict.erased))
            verdict.false_all_clear = not checker.works(self.container, self.system)
        return verdict


def try_state(system, seed, number):
    for attempt in range(50):
        with contextlib.suppress(TooLateError):
            return _try(system, SCENARIOS[number % len(SCENARIOS)], random.Random(f"{seed}-{number}-{attempt}"))
    raise TooLateError


def _try(system, scenario, chance):
    is_hardened = scenario.startswith("hardened")
    with Container(system.image, systemd=system.has_systemd) as container:
        if is_hardened:
            harden_directly(container, system.updater)
        state = State(system, container, scenario, chance)
        state.live_in()
        if scenario.endswith("undamaged"):
            state.undamaged(is_hardened=is_hardened)
        elif scenario in ("damaged", "trial"):
            state.damaged(is_trial=scenario == "trial")
        else:
            state.interrupted(is_hardened=is_hardened, damages_state=scenario.endswith("state"))
        return state.judge()
