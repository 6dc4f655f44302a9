"""Every program that Slipmat reads, and how to tell which one a file or a folder belongs to."""

from slipmat_formats import apple_music, engine, m3u, mixxx, rekordbox, serato, traktor, virtualdj
from slipmat_formats.collection import Collection, Malformed
from slipmat_formats.program import Program, Source
from slipmat_formats.rekordbox import master_db
from slipmat_formats.stick import program as stick

# The first that recognises a source reads it. M3U comes last, since any list of paths is one.
PROGRAMS: tuple[Program, ...] = (
    rekordbox.XML,
    master_db.PROGRAM,
    stick.PROGRAM,
    serato.PROGRAM,
    traktor.PROGRAM,
    engine.PROGRAM,
    mixxx.PROGRAM,
    virtualdj.PROGRAM,
    apple_music.PROGRAM,
    m3u.PROGRAM,
)


def named(key: str) -> Program:
    return next(program for program in PROGRAMS if program.key == key)


def recognise(source: Source) -> Program:
    for program in PROGRAMS:
        if program.recognises(source):
            return program
    what = "folder holds no library" if source.path.is_dir() else "file is no library or playlist"
    names = ", ".join(dict.fromkeys(program.name for program in PROGRAMS))
    raise Malformed(f"This {what} that Slipmat can read. It reads those of: {names}.")


def read(source: Source) -> tuple[Program, Collection]:
    program = recognise(source)
    collection = program.read(source)
    collection.source = collection.source or program.name
    collection.complete()
    return program, collection
