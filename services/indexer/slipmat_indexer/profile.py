"""What the indexer knows of one track: its sound, and the traits that decide whether it mixes."""

from typing import ClassVar, Self

from msgspec import Struct

from slipmat_shared.contracts.jobs import STALE
from slipmat_shared.contracts.messages import Event
from slipmat_shared.contracts.track_facts import Outline
from slipmat_shared.errors import invalid
from slipmat_shared.music.keys import Key
from slipmat_shared.storage.aggregate import Aggregate


class Traits(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pcm_id: str | None
    library_id: str
    available: bool
    bpm: float | None
    key: Key | None
    energy: int | None
    vocals_in_intro: bool
    vocals_in_outro: bool
    removed: bool = False
    """It keeps its vector, so that it matches again as soon as it is restored, but it has no point."""

    @classmethod
    def of(cls, track: Outline) -> Self:
        return cls(
            pcm_id=track.pcm_id,
            library_id=track.library_id,
            available=track.available,
            bpm=track.bpm,
            key=track.key,
            energy=track.energy,
            vocals_in_intro=track.vocals_in_intro,
            vocals_in_outro=track.vocals_in_outro,
            removed=track.deleted,
        )


class ProfileChanged(Event, tag="indexer.profile_changed.v1", frozen=True):
    """Without a vector the track has no point in Qdrant."""

    public: ClassVar[bool] = False

    track_id: str
    traits: Traits | None
    vector: tuple[float, ...] | None
    job_requested_at: float
    """Orders the jobs that have written the vector."""


class Profile(Aggregate):
    kind = "profile"
    events_carry_state = True

    traits: Traits | None = None
    vector: tuple[float, ...] | None = None
    job_requested_at = 0.0

    def apply(self, event: ProfileChanged) -> None:
        self.traits, self.vector, self.job_requested_at = event.traits, event.vector, event.job_requested_at

    def describe(self, traits: Traits | None) -> None:
        """None for a track that has gone for good or has nothing to index. A vector goes with its audio."""
        if traits != self.traits:
            same_audio = traits and self.traits and traits.pcm_id == self.traits.pcm_id
            self.record(ProfileChanged(self.id, traits, self.vector if same_audio else None, self.job_requested_at))

    def place(self, pcm_id: str, vector: tuple[float, ...], job_requested_at: float) -> None:
        """Qdrant cannot check a lease's token, so this is what stops a stale worker."""
        if not self.traits or self.traits.pcm_id != pcm_id or job_requested_at < self.job_requested_at:
            raise invalid(STALE, "The track changed during analysis. Queue a fresh job to analyse it as it is now.")
        if (vector, job_requested_at) != (self.vector, self.job_requested_at):
            self.record(ProfileChanged(self.id, self.traits, vector, job_requested_at))
