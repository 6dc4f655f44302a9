"""Checks that each library's folder is there and can be read, and that no service is held up."""

import os
from collections.abc import Iterator
from typing import Any

from slipmat.client import connect
from slipmat.data_folder import FORMAT, DataFolder
from slipmat.doctor.finding import Finding, ok, problem, warning
from slipmat_shared.errors import Refusal
from slipmat_shared.isolation import ProcessLost, ProcessPool

ANSWER_SECONDS = 15


def check_services(folder: DataFolder) -> Iterator[Finding]:
    """Asks the running server, or else starts the services as other commands do."""
    if folder.stored_format() != FORMAT:
        advice = "Take a backup now. The next start upgrades the data, and earlier releases then refuse it."
        yield warning("services", f"The data is from an earlier release, so its libraries were not checked. {advice}")
        return
    try:
        with connect() as api:
            libraries = [library for library in api.items("/api/libraries") if library["path"]]
            parked = api.get("/api/parked")
    except Refusal as refusal:
        yield problem("services", refusal.detail)
        return
    if held_up := sorted({item["service"] for item in parked["items"]} | set(parked["unreachable"])):
        advice = "`slipmat parked` says why, and `slipmat parked retry` tries it again."
        yield problem("services", f"Work is held up in: {', '.join(held_up)}. {advice}")
    else:
        yield ok("services", "They answer, and no work is held up.")
    # In another process, since a share that has stopped answering holds a thread for ever.
    with ProcessPool(1) as pool:
        for library in libraries:
            yield _check_root(pool, library)


def is_empty(path: str) -> bool:
    with os.scandir(path) as entries:
        return next(entries, None) is None


def _check_root(pool: ProcessPool, library: Any) -> Finding:
    path, slug, totals = library["path"], library["slug"], library["totals"]
    named = f"{library['name']} ({path})"
    reconnect = f"Connect its disk, or if it has moved, run `slipmat library move {slug} FOLDER`."
    try:
        empty = pool.call(is_empty, path, timeout=ANSWER_SECONDS)
    except ProcessLost:
        return problem("library", f"{named} gave no answer in {ANSWER_SECONDS} s. Connect its share again.")
    except PermissionError:
        advice = "Give your user access to it. On macOS, also allow your terminal under Privacy & Security."
        return problem("library", f"{named} may not be read. {advice}")
    except OSError as error:
        return problem("library", f"{named} cannot be opened: {error.strerror}. {reconnect}")
    if empty and (totals["imported"] or totals["missing"]):
        return problem("library", f"{named} is empty, and had files. {reconnect}")
    for state in ("unreadable", "missing"):
        if totals[state]:
            advice = f"List them with `slipmat library files {slug} --state {state}`."
            return warning("library", f"{named} has {state} files: {totals[state]:,}. {advice}")
    return ok("library", f"{named} can be read. Files imported: {totals['imported']:,}.")
