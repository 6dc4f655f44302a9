"""What a DJ does with a stick: write it through the API, read it, and play from it."""

from msgspec.structs import replace

from slipmat_formats import programs
from slipmat_formats.program import Source
from slipmat_formats.stick.cues import read_cues, write_cues
from slipmat_formats.stick.library import History
from slipmat_formats.stick.one_library import read_one_library, write_one_library
from slipmat_formats.stick.pdb import read_pdb, write_pdb
from slipmat_formats.stick.places import ONE_LIBRARY, PDB, Stick
from slipmat_formats.stick.sections import read_sections, sections_in, write_file
from tests.exchange.dj import Dj
from tests.stick.sticks import replace_section
from tests.support.audio import write_tone

_DATABASES = {PDB: (read_pdb, write_pdb), ONE_LIBRARY: (read_one_library, write_one_library)}


class StickDj(Dj):
    @property
    def stick(self):
        return Stick(self.out)

    def add(self, *names):
        for seed, name in enumerate(names, len(self.ids)):
            write_tone(self.music / name, seed, 3, title=name.partition(".")[0], artist="Moss", album="Tides")
        self.scan()

    def write(self, *paths, player="cdj-3000", **options):
        """The tracks with these paths, or else the whole library with its crates."""
        selection = {"track_ids": [self.ids[path] for path in paths]} if paths else {}
        return self.export(player, to="stick", **selection, **options)

    def cues(self, path):
        return [(cue["pad"], cue["seconds"], cue["name"]) for cue in self.track(path)["cues"]]

    def library(self, database=PDB):
        return _DATABASES[database][0](self.stick.database(database))

    def rows(self, database=PDB):
        return {track.title: track for track in self.library(database).tracks}

    def collection(self):
        return programs.read(Source(self.out))[1]

    def gigs(self):
        collection = self.collection()
        return [[collection.tracks[play.path].shown_name for play in gig.plays] for gig in collection.gigs]

    def on_the_decks(self, database=PDB, **changes):
        self.stick.database(database).write_bytes(_DATABASES[database][1](replace(self.library(database), **changes)))

    def play(self, *titles, database=PDB):
        histories, rows = self.library(database).histories, self.rows(database)
        number = len(histories) + 1
        played = History(number, f"HISTORY {number:03}", tuple(rows[title].id for title in titles))
        self.on_the_decks(database, histories=[*histories, played])

    def cues_on_stick(self, title):
        return self.cues_in(self.stick.file(self.rows()[title].analysis_path))

    def cues_in(self, dat):
        return read_cues([*read_sections(dat), *read_sections(dat.with_suffix(".EXT"))])

    def save_cues(self, title, cues, suffixes=(".DAT", ".EXT")):
        self.save_cues_in(self.stick.file(self.rows()[title].analysis_path), cues, suffixes)

    def save_cues_in(self, dat, cues, suffixes=(".DAT", ".EXT")):
        """As a player does. An older one knows only the first file."""
        for suffix, content in zip(suffixes, write_cues(cues, None), strict=False):
            for number, section in enumerate(sections_in(write_file([content]))):
                replace_section(dat.with_suffix(suffix), section.tag, section.data, number % 2)
