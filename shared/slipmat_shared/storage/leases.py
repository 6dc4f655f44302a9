"""Leases, for analysis stages and library claims. They are plain rows, since a heartbeat is not history."""

from collections.abc import Callable

from slipmat_shared.storage.database import Database


class Leases:
    """Call these inside a transaction, so that a lease is checked and acted on as one."""

    def __init__(self, database: Database, now: Callable[[], float]) -> None:
        self._database = database
        self._now = now

    def grant(self, name: str, token: str, seconds: float) -> None:
        """Give the lease to a token. Whether it is free to give is for the owning aggregate to decide."""
        self._database.execute(
            "INSERT INTO leases VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET token = excluded.token, expires_at = excluded.expires_at",
            name,
            token,
            self._now() + seconds,
        )

    def holder(self, name: str) -> str | None:
        """The token that holds the lease, unless it has lapsed."""
        rows = self._database.execute("SELECT token FROM leases WHERE name = ? AND expires_at > ?", name, self._now())
        return rows[0][0] if rows else None

    def renew(self, name: str, token: str, seconds: float) -> bool:
        """False if the lease has lapsed or changed hands."""
        held = self.holder(name) == token
        if held:
            self.grant(name, token, seconds)
        return held

    def extend_all(self, seconds: float) -> None:
        self._database.execute("UPDATE leases SET expires_at = expires_at + ?", seconds)

    def release(self, name: str) -> None:
        self._database.execute("DELETE FROM leases WHERE name = ?", name)

    def names(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM leases")]

    def lapsed(self) -> list[str]:
        return [
            name for (name,) in self._database.execute("SELECT name FROM leases WHERE expires_at <= ?", self._now())
        ]
