"""Throws away the old tags of writes that are too old to be undone, so that they do not fill every backup for ever."""

import shutil

from slipmat_library.application import LibraryService
from slipmat_library.writing import old_tags
from slipmat_shared.contracts.tag_writing import OldTagsExpired

DAY_SECONDS = 24 * 3600


def note_write(service: LibraryService, workspace: str, action: str) -> None:
    """The time counts from an action's last file."""
    service.database.execute(
        "INSERT INTO tag_writes VALUES (?, ?, ?) ON CONFLICT (workspace, action) DO UPDATE SET at = excluded.at",
        *(workspace, action, service.now()),
    )


def expire(service: LibraryService) -> None:
    """The row goes last, so whatever an interruption leaves is finished the next time."""
    if not (days := service.settings.old_tags_days):
        return
    due = "SELECT workspace, action FROM tag_writes WHERE at < ?"
    for workspace, action in service.database.execute(due, service.now() - days * DAY_SECONDS):
        with service.transaction():
            # An undo that is waiting or running may be about to read them.
            if any(task.kind == old_tags.RESTORE_TASK for task in service.tasks.waiting(workspace)):
                continue
            service.announce(workspace, OldTagsExpired(action))
        shutil.rmtree(old_tags.folder_of(service.settings.workspace_dir(workspace), action), ignore_errors=True)
        with service.transaction():
            service.database.execute("DELETE FROM tag_writes WHERE workspace = ? AND action = ?", workspace, action)
