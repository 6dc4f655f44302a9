"""Whatever people do, undoing it all from the last to the first passes through the same states, and so does redoing."""

import random
from contextlib import suppress

from msgspec.structs import replace

from slipmat_shared.contracts.activity import ListActions, NextStep
from slipmat_shared.contracts.crates import (
    AddToCrate,
    ChangeCrate,
    CreateCrate,
    DeleteCrate,
    Earlier,
    ListCrates,
    MoveEntries,
    PutCrateBack,
    RemoveEntries,
)
from slipmat_shared.contracts.imports import ImportedTrack, ImportWork
from slipmat_shared.contracts.track_commands import (
    AddCue,
    ChangeCue,
    CueChanges,
    EditTrack,
    EditTracks,
    RemoveCue,
    ReviewTrack,
    SetCues,
    WithdrawApproval,
)
from slipmat_shared.contracts.tracks import Cue, Details, Preparation, SourceWork
from slipmat_shared.errors import Refusal
from slipmat_shared.music.keys import Key

STEPS = 100


def any_command(chance, tracks, crates):
    def maybe(*options):
        return chance.choice((None, *options))

    def some(items):
        return tuple(chance.sample(items, chance.randint(0, len(items))))

    def cue():
        return Cue(seconds=chance.randint(0, 5), pad=maybe(0, 1, 2), name=chance.choice("xy"))

    track, ids = chance.choice(tracks), [track.id for track in tracks]
    details = Details(rating=maybe(0, 3), title=maybe("", "a", "b"), labels=maybe(some("pqr")))
    cue_id, cues = chance.choice(["", *(cue.id for cue in track.cues)]), (cue(), replace(cue(), pad=None))
    work = Preparation(bpm=maybe(64, 128), key=maybe(Key.C_MAJOR), cues=maybe(cues))
    commands = [
        EditTrack(track.id, None, details, some(["title"]), some("pq"), some("r")),
        EditTracks(list(some(ids)), details, some("r"), some("p")),
        AddCue(track.id, cue(), take_pad=True),
        ChangeCue(track.id, cue_id, CueChanges(seconds=chance.randint(0, 5), pad=maybe(0, 1))),
        RemoveCue(track.id, cue_id),
        SetCues(track.id, track.revision, cues),
        ReviewTrack(track.id, track.revision, work.bpm, work.key, shift_cues_seconds=chance.choice((0, -1))),
        WithdrawApproval(track.id),
        ImportWork(chance.choice("st"), "Imported", [ImportedTrack(track.id, SourceWork(details=details, work=work))]),
        CreateCrate("New", track_ids=some(ids)),
    ]
    for crate in crates[:1]:
        entries = [entry.id for entry in crate.entries]
        commands += [
            AddToCrate(crate.id, some(ids), maybe(*entries), repeat=True),
            MoveEntries(crate.id, some(entries), maybe(*entries)),
            RemoveEntries(crate.id, some(entries)),
            ChangeCrate(crate.id, name=maybe("One", "Two"), track_ids=some(ids * 2)),
            PutCrateBack(crate.id, Earlier(revision=chance.randint(1, crate.revision))),
            DeleteCrate(crate.id),
        ]
    return chance.choice(commands)


def crates_of(world):
    return sorted(world.ask(ListCrates()), key=lambda crate: crate.created_at)


def state(world, ids):
    tracks = [replace(world.track(id), revision=0, basis_revision=0, last_result=None) for id in ids]
    return tracks, [replace(crate, revision=0) for crate in crates_of(world)]


def test_undoing_and_redoing_everything_retraces_every_step(world):
    chance, ids = random.Random(1), [world.analysed_track(), world.add_track(title="a", bpm=100)]
    states = [state(world, ids)]
    while len(states) <= STEPS:
        world.now += 1
        with suppress(Refusal):
            world.ask(any_command(chance, [world.track(id) for id in ids], crates_of(world)))
        world.run_tasks()
        if world.ask(ListActions(1)).total == len(states):
            states.append(state(world, ids))
    for step, expected_states in ((NextStep.UNDO, states[-2::-1]), (NextStep.REDO, states[1:])):
        for expected in expected_states:
            world.undo_latest(step)
            assert state(world, ids) == expected
