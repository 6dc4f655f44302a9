"""What a check of a stick has found so far, and the same as text."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from slipmat_formats.stick.layouts import Damaged
from slipmat_shared.contracts.sticks import Problem, Verification
from slipmat_shared.wording import counted

MAX_SHOWN = 20
"""Of each rule. One mistake can repeat in every row."""

Breach = tuple[str, str]
"""A rule's name, and a sentence about how it is broken."""

CAUTIONS = {"files-disagree", "index-entries", "unchecked"}
"""Sticks that rekordbox or a player wrote can break these too, so they are told without failing the stick."""


class Report:
    def __init__(self) -> None:
        self.tracks = self.playlists = self.fault_count = 0
        self._problems: list[Problem] = []
        self._counts: Counter[str] = Counter()

    def add(self, rule: str, where: str, detail: str) -> None:
        self._counts[rule] += 1
        self.fault_count += rule not in CAUTIONS
        if self._counts[rule] <= MAX_SHOWN:
            self._problems.append(Problem(rule, where, detail))

    def check(self, where: str, breaches: Iterator[Breach], damage: str = "unreadable") -> None:
        with self.reading(where, damage):
            for rule, detail in breaches:
                self.add(rule, where, detail)

    @contextmanager
    def reading(self, where: str, damage: str = "unreadable") -> Iterator[None]:
        """What cannot be read at all breaks the rule `damage`, and checking goes on after the block."""
        try:
            yield
        except Damaged as error:
            self.add(damage, where, str(error))
        except OSError as error:
            self.add("unreadable", where, f"It cannot be read: {error.strerror or 'it is damaged'}.")

    def finish(self) -> Verification:
        return Verification(
            sound=not self.fault_count,
            tracks=self.tracks,
            playlists=self.playlists,
            faults=[problem for problem in self._problems if problem.rule not in CAUTIONS],
            cautions=[problem for problem in self._problems if problem.rule in CAUTIONS],
            counts=dict(self._counts),
        )


def verification_lines(found: Verification) -> Iterator[str]:
    holds = f"{counted(found.tracks, 'track')} in {counted(found.playlists, 'playlist')}"
    faults = sum(count for rule, count in found.counts.items() if rule not in CAUTIONS)
    yield f"No faults: {holds}." if found.sound else f"{counted(faults, 'fault')}, so a player may refuse it: {holds}."
    for label, problems in (("Fault", found.faults), ("Caution", found.cautions)):
        yield from (f"{label}: {problem.where}: {problem.detail} ({problem.rule})" for problem in problems)
    for rule, count in found.counts.items():
        if count > MAX_SHOWN:
            yield f"And {count - MAX_SHOWN:,} more of the kind {rule}."
