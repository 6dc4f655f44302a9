"""Which user and workspace each of the provider's subjects is. They are plain rows, so that no log holds a name."""

from msgspec import Struct

from slipmat_gateway.application import Gateway
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import not_found

_COLUMNS = "user_id, workspace, name, subject, created_at"


class Account(Struct, frozen=True):
    user: str
    workspace: str
    name: str
    subject: str
    created_at: float


class Accounts:
    def __init__(self, gateway: Gateway, issuer: str) -> None:
        self._gateway = gateway
        self._database = gateway.database
        self._issuer = issuer

    def find(self, subject: str) -> Account | None:
        statement = f"SELECT {_COLUMNS} FROM accounts WHERE issuer = ? AND subject = ?"
        rows = self._database.execute(statement, self._issuer, subject)
        return Account(*rows[0]) if rows else None

    def open(self, subject: str, name: str) -> Account:
        """The subject's account, which a first sign-in creates. Both its ids are random: no claim can choose them."""
        with self._gateway.transaction():
            (row,) = self._database.execute(
                "INSERT INTO accounts VALUES (?, ?, ?, ?, ?, ?) "
                f"ON CONFLICT (issuer, subject) DO UPDATE SET name = excluded.name RETURNING {_COLUMNS}",
                *(new_id(), new_id(), name, self._gateway.now(), self._issuer, subject),
            )
        return Account(*row)

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM accounts")[0][0])

    def page(self, after_user: str, limit: int) -> list[Account]:
        statement = f"SELECT {_COLUMNS} FROM accounts WHERE user_id > ? ORDER BY user_id LIMIT ?"
        return [Account(*row) for row in self._database.execute(statement, after_user, limit)]

    def delete(self, user: str) -> int:
        """Neither id is ever used again. Returns the log's position, at which every service hears of it."""
        with self._gateway.transaction():
            found = self._database.execute("DELETE FROM accounts WHERE user_id = ? RETURNING workspace", user)
            if not found:
                raise not_found("user")
            workspace = found[0][0]
            self._database.execute("DELETE FROM sessions WHERE user_id = ?", user)
            self._database.execute("DELETE FROM held_jobs WHERE workspace = ?", workspace)
            self._gateway.announce(workspace, WorkspaceDeleted(owner=user))
            self._gateway.erasures.schedule(workspace)
            return self._gateway.head()
