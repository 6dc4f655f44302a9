"""A cluster's vectors, on a Qdrant server. All workspaces share one collection, and every search names its own."""

import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Self

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException

from slipmat_indexer.vectors import Point, Within
from slipmat_shared.contracts.reports import EMBEDDING_SIZE
from slipmat_shared.errors import unavailable

COLLECTION = "slipmat_tracks"
TIMEOUT_SECONDS = 10

_INDEXES: dict[str, models.PayloadFieldSchema] = {
    "workspace": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    "library_id": models.PayloadSchemaType.KEYWORD,
    "camelot": models.PayloadSchemaType.KEYWORD,
    "bpm": models.PayloadSchemaType.FLOAT,
}


class ServerVectors:
    def __init__(self, client: QdrantClient, lock: AbstractContextManager[object]) -> None:
        self._client = client
        self._lock = lock
        with self._using():
            if not client.collection_exists(COLLECTION):  # a replica that loses this race tries again
                shape = models.VectorParams(size=EMBEDDING_SIZE, distance=models.Distance.COSINE)
                client.create_collection(COLLECTION, shape)

    @classmethod
    def connect(cls, url: str, api_key: str | None = None) -> Self:
        client = QdrantClient(url=url, api_key=api_key, timeout=TIMEOUT_SECONDS, check_compatibility=False)
        vectors = cls(client, nullcontext())
        with vectors._using():
            for field in _INDEXES.keys() - client.get_collection(COLLECTION).payload_schema.keys():
                client.create_payload_index(COLLECTION, field, _INDEXES[field])
        return vectors

    @classmethod
    def in_process(cls) -> Self:
        """`qdrant-client`'s own imitation of a server. It is slow, has no indexes, and only one process can see it."""
        return cls(QdrantClient(location=":memory:"), threading.Lock())

    def write(self, points: Sequence[Point], removed_track_ids: Sequence[str]) -> None:
        stored = [
            models.PointStruct(
                id=_point_id(point.track_id),
                vector=list(point.vector),
                payload={name: getattr(point, name) for name in _INDEXES},
            )
            for point in points
        ]
        with self._using() as client:
            if stored:
                client.upsert(COLLECTION, stored, wait=True)
            if removed_track_ids:
                client.delete(COLLECTION, models.PointIdsList(points=[*map(_point_id, removed_track_ids)]), wait=True)

    def flush(self) -> None:
        """A write that has been waited for is in the server's write-ahead log already."""

    def is_empty(self) -> bool:
        with self._using() as client:
            return not client.scroll(COLLECTION, limit=1, with_payload=False)[0]

    def nearest(self, vector: Sequence[float], within: Within, limit: int) -> list[tuple[str, float]]:
        must: list[models.Condition] = [_one_of("workspace", [within.workspace])]
        if within.library_id:
            must.append(_one_of("library_id", [within.library_id]))
        if within.among:
            must.append(_with_ids(within.among))
        if within.excluded:
            must.append(models.Filter(must_not=[_with_ids(within.excluded)]))
        if within.camelots:
            must.append(_one_of("camelot", within.camelots))
        tempos: list[models.Condition] = [
            models.FieldCondition(key="bpm", range=models.Range(gte=low, lte=high)) for low, high in within.bpm_ranges
        ]
        scope = models.Filter(must=must, should=tempos or None)
        with self._using() as client:
            found = client.query_points(COLLECTION, list(vector), query_filter=scope, limit=limit, with_payload=False)
        return [(uuid.UUID(str(point.id)).hex, point.score) for point in found.points]

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _using(self) -> Iterator[QdrantClient]:
        try:
            with self._lock:
                yield self._client
        except (ApiException, QdrantException) as error:
            raise unavailable("Slipmat cannot reach its vector store. Try again.") from error


def _point_id(track_id: str) -> str:
    return str(uuid.UUID(track_id))


def _with_ids(track_ids: Sequence[str]) -> models.HasIdCondition:
    return models.HasIdCondition(has_id=[str(uuid.UUID(id)) for id in track_ids])


def _one_of(field: str, values: Sequence[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))
