"""Written by edgelab.testbed.harden. Keeps a transaction's packages until it is on the disk."""

import subprocess
from pathlib import Path

import dnf
from libdnf.transaction import TransactionItemReason_DEPENDENCY, TransactionItemReason_WEAK_DEPENDENCY

PROGRAMS = Path("/usr/local/lib/edgelab-harden")
DEPENDENCY = (TransactionItemReason_DEPENDENCY, TransactionItemReason_WEAK_DEPENDENCY)


class Harden(dnf.Plugin):
    name = "edgelab_harden"

    def pre_transaction(self) -> None:
        paths = "".join(f"{package.localPkg()}\n" for package in self.base.transaction.install_set)
        reasons = "".join(f"dependency {item.name}\n" for item in self.base.transaction if item.reason in DEPENDENCY)
        self._call("spares", "rpm", "".join(f"{package.name}\n" for package in self.base.transaction.remove_set))
        self._call("heal", "keep", paths + reasons)

    def transaction(self) -> None:
        self._call("heal", "end", "")

    def _call(self, program: str, verb: str, lines: str) -> None:
        if self.base.conf.installroot == "/" and (PROGRAMS / program).exists():
            subprocess.run(["/bin/sh", str(PROGRAMS / program), verb], input=lines.encode(), check=False)
