"""The catalog and the ledger on real stores, with a clock and a message flow that the test moves by hand."""

import msgspec

from slipmat_analysis import service as analysis_service
from slipmat_analysis.ledger import dispatcher
from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_catalog import service as catalog_service
from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_gateway.application import Gateway
from slipmat_shared.contracts.activity import ListActions, NextStep, UndoAction
from slipmat_shared.contracts.jobs import FinishStage, Mode, RequestJobs, StartStage, Work
from slipmat_shared.contracts.messages import Caller, Source, new_id
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Reply, Request
from slipmat_shared.messaging.task_runner import TaskRunner
from tests.support.tracks import new_track, stage_result


class World:
    def __init__(self, open_database, settings):
        self.now = 1_800_000_000.0
        self.catalog = Catalog(open_database(Source.CATALOG), settings)
        self.ledger = Ledger(open_database(Source.ANALYSIS), settings)
        self.gateway = Gateway(open_database(Source.GATEWAY), settings)
        self.services = {service.source: service for service in (self.catalog, self.ledger, self.gateway)}
        for service in self.services.values():
            service.clock = lambda: self.now
        self.hosts = {
            Source.CATALOG: catalog_service.host(self.catalog),
            Source.ANALYSIS: analysis_service.host(self.ledger),
        }

    def ask(self, command, workspace=EMBEDDED_WORKSPACE, idempotency_key=None):
        body = msgspec.Raw(msgspec.json.encode(command))
        request = Request(command.topic(), body, Caller(workspace, "dj"), new_id(), idempotency_key)
        reply = msgspec.json.decode(self.hosts[command.receiver()].answer(msgspec.json.encode(request)), type=Reply)
        if reply.refusal:
            raise Refusal(*reply.refusal)
        return msgspec.json.decode(reply.result, type=command.reply_type())

    def deliver(self, consumer, source):
        """Let one service follow another's log. False if there was nothing new."""
        host = self.hosts[consumer]
        batch = self.services[source].read_log(host.followed_through(source))
        if batch.through > batch.after:
            host.consume(batch)
        return batch.through > batch.after

    def settle(self):
        pairs = [
            (name, source) for name, host in self.hosts.items() for source in host.follows if source in self.services
        ]
        while sum(self.deliver(*pair) for pair in pairs):
            pass

    def run_tasks(self):
        TaskRunner(self.catalog, catalog_service.TASKS).run_waiting()

    def undo_latest(self, step=NextStep.UNDO):
        [(_, action)] = self.ask(ListActions(1, next=step)).actions
        self.ask(UndoAction(action.id))
        self.run_tasks()

    def add_track(self, workspace=EMBEDDED_WORKSPACE, **options):
        entry = new_track(workspace, **options)
        with self.catalog.transaction():
            self.catalog.save(entry)
        self.settle()
        self.now += 0.001
        return entry.id

    def change_track(self, track_id, change):
        with self.catalog.transaction():
            entry = self.catalog.find(TrackAggregate, track_id)
            change(entry)
            self.catalog.save(entry)
        self.settle()

    def track(self, track_id):
        return self.catalog.find(TrackAggregate, track_id).state

    def job(self, track_id):
        return self.ledger.find(Pipeline, track_id).job

    def request(self, *track_ids, mode=Mode.FULL, workspace=EMBEDDED_WORKSPACE):
        return self.ask(
            RequestJobs({id: self.track(id).revision for id in track_ids}, mode, False, new_id()), workspace
        )

    def offers(self):
        return dispatcher.plan(self.ledger)[0]

    def work(self, track_id):
        pipeline = self.ledger.find(Pipeline, track_id)
        return Work(pipeline.workspace, track_id, pipeline.job.id, pipeline.stage.stage, "test")

    def start(self, track_id):
        """Take the pending stage as a worker would. Returns the work and the token."""
        work, token = self.work(track_id), new_id()
        assert self.ask(StartStage(work, token))
        return work, token

    def run_stage(self, track_id, outcome=None, **result):
        work, token = self.start(track_id)
        assert self.ask(FinishStage(work, token, outcome or stage_result(work.stage, **result)))
        self.settle()

    def analysed_track(self, workspace=EMBEDDED_WORKSPACE, **result):
        track_id = self.add_track(workspace)
        self.run_job(track_id, **result)
        return track_id

    def run_job(self, track_id, **result):
        while self.job(track_id).state.active:
            self.run_stage(track_id, **result)
