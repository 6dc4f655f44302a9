"""What a check of a stick found."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from slipmat_formats.stick.layouts import Damaged

MAX_SHOWN = 20
"""Of each rule. One mistake can repeat in every row."""

Breach = tuple[str, str]
"""A rule's name, and a sentence about how it is broken."""

CAUTIONS = {"files-disagree", "unchecked", "unsafe-text", "index-entries"}
"""Sticks that rekordbox or a player wrote break these too, so they are told without failing the stick."""


class Problem(Struct, frozen=True):
    rule: str
    where: str
    detail: str


class Verification(Struct):
    sound: bool = True
    tracks: int = 0
    playlists: int = 0
    faults: list[Problem] = field(default_factory=list)
    cautions: list[Problem] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=Counter)
    """How often each rule is broken."""

    @property
    def fault_count(self) -> int:
        return sum(count for rule, count in self.counts.items() if rule not in CAUTIONS)

    def add(self, rule: str, where: str, detail: str) -> None:
        self.counts[rule] += 1
        self.sound = self.sound and rule in CAUTIONS
        if self.counts[rule] <= MAX_SHOWN:
            (self.cautions if rule in CAUTIONS else self.faults).append(Problem(rule, where, detail))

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
            self.add("unreadable", where, f"It cannot be read: {error.strerror}.")
