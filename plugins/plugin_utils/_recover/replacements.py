"""Which files a repair would replace and on what evidence, and which it leaves alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .._records.kinds import ReplacementFields
from .._updaters.lines import Examination, Finding

_EVIDENCE = {
    "requested": "recover_restore names it",
    "outgoing": "an interrupted transaction has yet to replace it",
    "interrupted": "an interrupted transaction wrote it, and nobody has written it since",
    "recorded": "it held settings before an interrupted transaction, which wiped them",
    "unusable": "it is a packaged program or library that cannot be loaded",
    "needed": "the package manager, the boot or the login fails without it",
}
_OWN_STATE = "it is the package manager's own state, and is damaged"
_GENERATED = "it is damaged, and can be generated again"
#: For the findings that start with the path of a file that their step replaces or removes.
_EVIDENCE_OF_CODE = {
    **dict.fromkeys(("database_damaged", "journal_damaged", "metadata_damaged", "state_damaged"), _OWN_STATE),
    **dict.fromkeys(("cache_damaged", "generated_damaged", "boot_copy_damaged"), _GENERATED),
    **dict.fromkeys(("store_path_empty", "store_path_changed", "derivation_damaged"), "Nix rejects its hash"),
    "profile_broken": "Nix rejects the generation that it points to",
    "keyring_damaged": "the package manager cannot verify signatures with it",
    "stale_lock": "it is a lock that no process holds",
    "temporary_file": "an interrupted transaction left it behind",
    "boot_file": "the boot fails without it",
    "host_key": "the SSH server has no usable host key left",
}
_MOST_IN_A_FOLDER = 20


def replacements(seen: Examination) -> list[ReplacementFields]:
    reasons = {path: _EVIDENCE.get(word, word) for path, word in seen.evidence.items()}
    for code, detail in seen.findings:
        if detail.startswith("/") and code in _EVIDENCE_OF_CODE:
            path = detail.partition(" ")[0] if code.startswith("boot_") else detail
            reasons.setdefault(path, _EVIDENCE_OF_CODE[code])
        elif code == "file_missing":
            reasons.setdefault(detail, "its package manager has it registered, and it is gone")
    return [{"path": path, "evidence": evidence} for path, evidence in reasons.items()]


def with_folders_summed_up(notes: Sequence[Finding]) -> list[Finding]:
    """One note for a folder such as /usr/share/doc, from which an image's builder has deleted thousands of files."""

    def folder_of(note: Finding) -> str:
        return "/".join(note.detail.split("/")[:4]) if note.code == "file_missing" else ""

    counts = Counter(map(folder_of, notes))
    crowded = {folder: count for folder, count in counts.items() if folder and count > _MOST_IN_A_FOLDER}
    return [
        *(note for note in notes if folder_of(note) not in crowded),
        *(Finding("files_missing", f"{count:,} in {folder}") for folder, count in crowded.items()),
    ]
