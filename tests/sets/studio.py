"""Tracks with the reports that analysis would have left, and no audio."""

from types import SimpleNamespace

from msgspec.structs import replace

from slipmat_catalog.tracks.predictions import apply_result
from slipmat_shared.contracts.jobs import Mode, RequestJobs, Stage, StageMeasured
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.reports import EMBEDDING_SIZE
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.report_store import ReportStore
from tests.catalog.desk import Desk
from tests.support.tracks import CLUB_TRACK, musical_report, native_summary, new_track, stage_result
from tests.support.waiting import eventually


class Studio(Desk):
    def analysed(self, bpm=120, *, sections=CLUB_TRACK, vocals=(), native=None, musical=None, scan="scan", **details):
        """At 120 BPM a bar lasts two seconds, and the first starts at 0."""
        track, app, pcm_id = new_track(**details), self.server.app, new_id()
        found = {"bpm": bpm, "grid": bpm and Grid((Segment(0, bpm),))} | (musical or {})
        result = stage_result(Stage.NEURAL, pcm_id, native=native_summary(**native or {}), **found)
        reports = ReportStore(app.catalog.settings.workspace_dir(EMBEDDED_WORKSPACE))
        reports.keep(replace(musical_report(result, sections), vocals=vocals))
        job = RequestJobs({track.id: 1}, Mode.NEURAL, False, new_id()).job(track.id, 0)
        with app.catalog.transaction():
            app.catalog.save(track)
            measured = StageMeasured(job, result)
            apply_result(
                app.catalog, SimpleNamespace(workspace=EMBEDDED_WORKSPACE, correlation_id=scan, event=measured)
            )
        eventually(lambda: self._place(track.id, pcm_id))
        eventually(lambda: self.server.http.get(f"/api/tracks/{track.id}").json().get("musical"))
        return track.id

    def _place(self, id, pcm_id):
        indexer = self.server.app.indexer
        with indexer.transaction():
            profile = indexer.profile(EMBEDDED_WORKSPACE, id)
            if profile.traits:
                profile.place(pcm_id, (EMBEDDING_SIZE**-0.5,) * EMBEDDING_SIZE, 0)
                indexer.save(profile)
        return profile.traits

    def set_cues(self, *track_ids, **request):
        """Returns the action and its result."""
        action = self.write("POST", "/cues/suggested", track_ids=track_ids, **request)
        return action, self.server.finish(self.answer)["result"]

    def pads(self, track_id):
        cues = self.shown(track_id)["cues"]
        return {"ABCDEFGH"[cue["pad"]]: (cue["name"], cue["seconds"]) for cue in cues if cue["pad"] is not None}
