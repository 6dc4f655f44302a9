"""The exchange's store. Its log holds the transfers' operations, and its tables what it knows of other programs."""

from slipmat_shared.contracts.messages import Source
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service

TABLES = ("exported_tracks", "playlists", "links", "conflicts", "audio_tags")
"""Each has a column for the workspace."""


class Exchange(Service):
    source = Source.EXCHANGE
    unmoved_tables = ("links", "audio_tags")  # they name files and folders of the computer that the workspace leaves
    migrations = (
        Migration(
            "staying_in_step",
            """
            CREATE TABLE exported_tracks (
                workspace TEXT NOT NULL, program TEXT NOT NULL, key TEXT NOT NULL, file BYTEA NOT NULL,
                versions BYTEA NOT NULL, PRIMARY KEY (workspace, program, key)
            );
            CREATE TABLE playlists (
                workspace TEXT NOT NULL, program TEXT NOT NULL, place TEXT NOT NULL, state BYTEA NOT NULL,
                PRIMARY KEY (workspace, program, place)
            );
            CREATE TABLE links (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, state BYTEA NOT NULL);
            CREATE TABLE conflicts (
                id TEXT PRIMARY KEY, workspace TEXT NOT NULL, found_at DOUBLE PRECISION NOT NULL, state BYTEA NOT NULL
            );
            """,
        ),
        Migration(
            "audio_tags",
            """
            CREATE TABLE audio_tags (
                workspace TEXT NOT NULL, file TEXT NOT NULL, stamp TEXT NOT NULL, tags BYTEA NOT NULL,
                PRIMARY KEY (workspace, file)
            );
            """,
        ),
    )
