"""Embedded vectors, in Qdrant's own engine."""

import shutil
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path

import qdrant_edge as edge
import structlog

from slipmat_indexer.vectors import Point, Within
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.reports import EMBEDDING_SIZE

log = structlog.get_logger()

POINTS_PER_WRITE = 64  # a write holds the GIL

_INDEXES = {
    "workspace": edge.PayloadSchemaType.Keyword,
    "library_id": edge.PayloadSchemaType.Keyword,
    "camelot": edge.PayloadSchemaType.Keyword,
    "bpm": edge.PayloadSchemaType.Float,
}


class EdgeVectors:
    def __init__(self, folder: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._shard = edge.EdgeShard.load(str(folder)) if folder.exists() else _create(folder)
        except Exception as error:
            log.warning("vectors_reset", error=str(error))  # the indexer's log fills them again
            shutil.rmtree(folder)
            self._shard = _create(folder)

    def write(self, points: Sequence[Point], removed_track_ids: Sequence[str]) -> None:
        with self._lock:
            for some in in_batches(points, POINTS_PER_WRITE):
                batch = [
                    edge.Point(uuid.UUID(p.track_id), list(p.vector), {name: getattr(p, name) for name in _INDEXES})
                    for p in some
                ]
                self._shard.update(edge.UpdateOperation.upsert_points(batch))
            if removed_track_ids:
                self._shard.update(edge.UpdateOperation.delete_points([uuid.UUID(id) for id in removed_track_ids]))

    def flush(self) -> None:
        with self._lock:
            self._shard.flush()

    def is_empty(self) -> bool:
        with self._lock:
            return self._shard.count(edge.CountRequest(exact=True)) == 0

    def nearest(self, vector: Sequence[float], within: Within, limit: int) -> list[tuple[str, float]]:
        must: list[edge.ConditionType] = [edge.FieldCondition("workspace", match=edge.MatchValue(within.workspace))]
        if within.library_id:
            must.append(edge.FieldCondition("library_id", match=edge.MatchValue(within.library_id)))
        if within.among:
            must.append(edge.HasIdCondition({uuid.UUID(id) for id in within.among}))
        if within.excluded:
            must.append(edge.Filter(must_not=[edge.HasIdCondition({uuid.UUID(id) for id in within.excluded})]))
        if within.camelots:
            must.append(edge.FieldCondition("camelot", match=edge.MatchAny(list(within.camelots))))
        if within.bpm_ranges:
            ranges = (edge.RangeFloat(gte=low, lte=high) for low, high in within.bpm_ranges)
            must.append(edge.Filter(should=[edge.FieldCondition("bpm", range=bpms) for bpms in ranges]))
        request = edge.QueryRequest(limit=limit, query=edge.Query.Nearest(list(vector)), filter=edge.Filter(must=must))
        with self._lock:
            return [(uuid.UUID(str(point.id)).hex, point.score) for point in self._shard.query(request)]

    def close(self) -> None:
        with self._lock:
            self._shard.close()


def _create(folder: Path) -> edge.EdgeShard:
    folder.mkdir(parents=True)
    config = edge.EdgeConfig(vectors=edge.EdgeVectorParams(EMBEDDING_SIZE, edge.Distance.Cosine))
    shard = edge.EdgeShard.create(str(folder), config)
    for field, schema in _INDEXES.items():
        shard.update(edge.UpdateOperation.create_field_index(field, schema))
    return shard
