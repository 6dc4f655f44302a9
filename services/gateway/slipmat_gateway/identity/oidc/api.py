"""Listing users, and deleting their workspaces."""

import asyncio
from datetime import UTC, datetime

from litestar import Router, delete, get
from litestar.di import NamedDependency
from litestar.params import FromPath
from msgspec import Struct

from slipmat_gateway.identity.oidc.accounts import Accounts
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.workspace import READ_YOUR_WRITES_SECONDS, Workspace
from slipmat_shared.contracts.messages import Source


class User(Struct):
    user: str
    name: str
    subject: str
    """Their id at the provider."""
    created_at: datetime


def router(accounts: Accounts) -> Router:
    async def delete_workspace_of(user: str, workspace: Workspace) -> None:
        position = await asyncio.to_thread(accounts.delete, user)
        await workspace.backend.projector.reach(Source.GATEWAY, position, READ_YOUR_WRITES_SECONDS)

    @delete("/api/me/workspace")
    async def delete_own_workspace(workspace: NamedDependency[Workspace]) -> None:
        """For good: uploads, reviews, cues, crates and sessions. The next sign-in starts empty, with a new user id."""
        await delete_workspace_of(workspace.identity.user, workspace)

    @get("/api/users")
    async def list_users(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[User]:
        """For administrators."""
        workspace.require_admin()
        found = await asyncio.to_thread(accounts.page, paging.after[1] if paging.after else "", paging.limit + 1)
        users = [User(a.user, a.name, a.subject, datetime.fromtimestamp(a.created_at, UTC)) for a in found]
        return paging.page([(("", user.user), user) for user in users], await asyncio.to_thread(accounts.count))

    @delete("/api/users/{user:str}/workspace")
    async def delete_users_workspace(workspace: NamedDependency[Workspace], user: FromPath[str]) -> None:
        """For administrators. It does not stop the user from signing in again: the provider decides that."""
        workspace.require_admin()
        await delete_workspace_of(user, workspace)

    return Router("/", route_handlers=[delete_own_workspace, list_users, delete_users_workspace], tags=["workspaces"])
