"""What repairs harm and what they mend, on seeded devices. Usage: harm.py [SEED [UPDATER=STATES...]]"""

from __future__ import annotations

import contextlib
import functools
import io
import sys
from concurrent.futures import ProcessPoolExecutor

from support.harm.generator import inventory
from support.harm.states import Verdict, seconds_of, try_state
from support.harm.systems import SYSTEMS, System

STATES = {"apt": 300, "pacman": 100, "dnf": 100}


def tried(system: System, seed: str, number: int) -> Verdict:
    with contextlib.redirect_stdout(io.StringIO()):
        verdict = try_state(system, seed, number)
    if verdict.faults or verdict.erased or verdict.unseen_state or "needs a visit" in verdict.statuses:
        last = [line for line in verdict.story if not line.startswith("f=")][-3:]
        print(f"{system.updater} {number}, {verdict.scenario}: {verdict.statuses}", *verdict.faults, sep="; ", end="")
        print("".join(f"; unseen: {it}" for it in verdict.unseen_state), last, flush=True)
    return verdict


def rows(verdicts: list[Verdict]) -> dict[str, tuple[int, int]]:
    """Each row of the table, as a count out of a total."""
    undamaged = [it for it in verdicts if it.scenario.endswith("undamaged")]
    interrupted = [it for it in verdicts if it.scenario.endswith("interrupted")]
    damaged = [it for it in verdicts if it not in undamaged and it not in interrupted]
    total = functools.partial(_total, verdicts)
    return {
        "owner's changes altered": (total("altered"), total("owners_changes")),
        "owner's changes that the damage itself erased, from a named file": (total("erased"), total("owners_changes")),
        "undamaged devices changed or called damaged": (sum(bool(it.false_alarms) for it in undamaged), len(undamaged)),
        "interruptions repaired with no visit": (sum(not it.unrepaired for it in interrupted), len(interrupted)),
        "of those kills, the ones that left nothing to repair": (
            sum(it.is_missed for it in interrupted),
            len(interrupted),
        ),
        "damaged files neither repaired nor named": (total("unnamed_files"), total("damaged_files")),
        "damaged state neither repaired nor named": (total("unnamed_state"), total("damaged_state")),
        "devices with state damage that takes a baseline to see": (
            sum(bool(it.unseen_state) for it in damaged),
            len(damaged),
        ),
        "damaged devices that need a visit": (sum("needs a visit" in it.statuses for it in damaged), len(damaged)),
        "all-clears on a device that cannot install": (sum(it.false_all_clear for it in verdicts), len(verdicts)),
    }


def _total(verdicts: list[Verdict], name: str) -> int:
    values = [getattr(verdict, name) for verdict in verdicts]
    return sum(value if isinstance(value, int) else len(value) for value in values)


def main(seed: str, states: dict[str, int]) -> None:
    for name, count in states.items():
        system = SYSTEMS[name]
        # Once here, and not again in each process.
        inventory(system)
        for transaction in system.transactions:
            seconds_of(system, transaction)
        with ProcessPoolExecutor() as pool:
            verdicts = list(pool.map(functools.partial(tried, system, seed), range(count)))
        print(f"{name}, {count} states, seed {seed}:")
        for row, (number, total) in rows(verdicts).items():
            print(f"  {row}: {number} of {total}", flush=True)


if __name__ == "__main__":
    wanted = {name: int(count) for name, _, count in (word.partition("=") for word in sys.argv[2:])}
    main(sys.argv[1] if sys.argv[1:] else "1", wanted or STATES)
