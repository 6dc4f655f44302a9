"""`slipmat library`: folders, scans, members and uploads."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from slipmat.api_commands import Output, api_command, follow
from slipmat_shared.errors import Refusal, not_found
from slipmat_shared.file_names import has_audio_suffix, is_cover, passed_over

if TYPE_CHECKING:
    from slipmat.client import Api

FOLDER = click.Path(path_type=Path)


@click.group()
def library() -> None:
    """Register, scan and share folders. LIBRARY is a library's id, slug, name or path."""


@api_command(library, "list")
def list_libraries(api: "Api") -> Output:
    """List the libraries, with their totals."""
    libraries = list(api.items("/api/libraries"))
    return libraries, map(_summary, libraries)


@api_command(library, "show")
@click.argument("library")
def show(api: "Api", library: str) -> Output:
    """Show one library, and what its last scan found."""
    found = _find(api, library)
    scan = found["scan"] or {}
    return found, [_summary(found), f"id: {found['id']}", *_scan_lines(scan.get("counts"), scan.get("problems"), scan)]


@api_command(library, "add")
@click.argument("folder", type=FOLDER)
@click.option("--name", help="[default: the folder's name]")
@click.option("--type", "type_", type=click.Choice(["music", "movies", "video"]), default="music", show_default=True)
def add(api: "Api", folder: Path, name: str | None, type_: str) -> Output:
    """Register a folder. Nothing is scanned until you ask."""
    added = api.post("/api/libraries", {"path": _full(folder), "name": name, "type": type_})
    if added["totals"]["imported"]:
        return added, [f"{added['path']} holds the files of {added['slug']}, which was offline and has moved there."]
    return added, [f"Registered {added['path']}. Import it with: slipmat library scan {added['slug']}"]


@api_command(library, "validate")
@click.argument("folder", type=FOLDER)
def validate(api: "Api", folder: Path) -> Output:
    """Check that a folder could be registered."""
    valid = api.post("/api/libraries/validate", {"path": _full(folder)})
    return valid, [f"{valid['path']} can be registered."]


@api_command(library, "rename")
@click.argument("library")
@click.argument("name")
def rename(api: "Api", library: str, name: str) -> Output:
    """Give a library another name. Its slug stays."""
    changed = api.call("PATCH", _url(api, library), json={"name": name})
    return changed, [_summary(changed)]


@api_command(library, "move")
@click.argument("library")
@click.argument("folder", type=FOLDER)
def move(api: "Api", library: str, folder: Path) -> Output:
    """Say where a library's files are now. No file is moved."""
    changed = api.call("PATCH", _url(api, library), json={"path": _full(folder)})
    return changed, [_summary(changed)]


@api_command(library, "remove")
@click.argument("library")
def remove(api: "Api", library: str) -> Output:
    """Remove a library and its catalog entries. Its files stay."""
    return api.finish(api.call("DELETE", _url(api, library))), ["Removed. Its files are untouched."]


@api_command(library, "scan")
@click.argument("library", required=False)
@click.option("--all", "everything", is_flag=True, help="Scan every library.")
@click.option("--force", is_flag=True, help="Read every file again, changed or not.")
@click.option("--inventory", is_flag=True, help="List new files as backlog, without importing them.")
def scan(api: "Api", library: str | None, everything: bool, force: bool, inventory: bool) -> Output:
    """Scan a library, and wait for the result. Ctrl-C cancels the scan."""
    from contextlib import suppress

    if everything == bool(library):
        raise click.UsageError("Name a library, or give --all.")
    options = {"force": force, "inventory": inventory}
    if library:
        id = _find(api, library)["id"]
        operations = {id: api.post(f"/api/libraries/{id}/scan", options)["operation"]}
    else:
        operations = api.post("/api/libraries/scan", options)["operations"]
    try:
        ended = {id: follow(api, operation_id) for id, operation_id in operations.items()}
    except KeyboardInterrupt:
        for id in operations:
            with suppress(Refusal):
                api.post(f"/api/libraries/{id}/scan/cancel")
        raise
    lines = []
    for id, operation in ended.items():
        counts = dict(operation["result"] or {})
        problems = counts.pop("problems", ())
        lines += [_summary(api.get(f"/api/libraries/{id}")), *_scan_lines(counts, problems, operation)]
    results = [operation | {"library_id": id} for id, operation in ended.items()]
    return results if everything else results[0], lines


@api_command(library, "cancel")
@click.argument("library")
def cancel(api: "Api", library: str) -> Output:
    """Cancel a library's scan. What it has imported stays."""
    return api.post(f"{_url(api, library)}/scan/cancel"), ["Cancelled."]


@api_command(library, "release")
@click.argument("library")
def release(api: "Api", library: str) -> Output:
    """Take a library's claim from a scan or a delete that is stuck."""
    released = api.post(f"{_url(api, library)}/release")
    return released, ["It will be free once the delete's entries have gone." if released["holder"] else "It is free."]


@api_command(library, "files")
@click.argument("library")
@click.option("--state", type=click.Choice(["pending", "imported", "missing", "unreadable", "excluded", "trashed"]))
def files(api: "Api", library: str, state: str | None) -> Output:
    """List a library's files, and the state of each."""
    found = list(api.items(f"{_url(api, library)}/files", state=state))
    return found, (f"{f['id']}  {f['state']:<10}  {f['path']}  {f['detail'] or ''}".rstrip() for f in found)


@api_command(library, "videos")
def videos(api: "Api") -> Output:
    """List movies and videos."""
    found = list(api.items("/api/videos"))
    return found, (
        f"{v['id']}  {v['year'] or '    '}  {v['duration_seconds'] / 60:4.0f} min  {v['title']}" for v in found
    )


@api_command(library, "restore")
@click.argument("ids", nargs=-1, required=True)
def restore(api: "Api", ids: tuple[str, ...]) -> Output:
    """Bring back deleted tracks or videos. `slipmat trash list` gives their ids."""
    return restore_entries(api, {"ids": ids})


def restore_entries(api: "Api", selection: dict[str, Any]) -> Output:
    ended = follow(api, api.post("/api/trash/restore", selection)["operation"])
    if not (result := ended["result"]):
        return ended, [f"{ended['detail']} ({ended['reason']})"]
    return ended, [*left_lines(result), f"Restored {result['restored']:,}."]


def left_lines(result: Any) -> list[str]:
    return [f"left     {file['path']}  {file['detail']} ({file['reason']})" for file in result["left"]]


@api_command(library, "upload")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def upload(api: "Api", paths: tuple[Path, ...]) -> Output:
    """Copy audio files, ZIPs or whole folders into Slipmat's own storage."""
    results = []
    for path, name in (found for given in paths for found in _files_to_upload(given)):
        with path.open("rb") as file:
            results += api.call("POST", "/api/uploads", files={"files": (click.format_filename(name), file)})["items"]
    return results, (f"{r['name']}: {r['status'].replace('_', ' ')}. {r['detail'] or ''}".rstrip() for r in results)


def _files_to_upload(given: Path) -> Iterator[tuple[Path, Path]]:
    """Each with the name to send. A folder gives its music, ZIPs and covers, under its own name."""
    if not given.is_dir():
        yield given, Path(given.name)
        return
    folder = given.resolve()
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        wanted = has_audio_suffix(bytes(path)) or is_cover(bytes(path)) or path.suffix.lower() == ".zip"
        if wanted and path.is_file() and not any(map(passed_over, bytes(inner).lower().split(b"/"))):
            yield path, folder.name / inner


@api_command(library, "members")
@click.argument("library")
def members(api: "Api", library: str) -> Output:
    """List who may browse and play a library."""
    found = list(api.items(f"{_url(api, library)}/members"))
    return found, (member["user"] for member in found)


@api_command(library, "grant")
@click.argument("library")
@click.argument("user")
def grant(api: "Api", library: str, user: str) -> Output:
    """Let a user browse and play a library."""
    return api.post(f"{_url(api, library)}/members", {"user": user}), [f"{user} is a member."]


@api_command(library, "revoke")
@click.argument("library")
@click.argument("user")
def revoke(api: "Api", library: str, user: str) -> Output:
    """End a user's membership."""
    api.call("DELETE", f"{_url(api, library)}/members/{quote(user, safe='')}")
    return {"user": user}, [f"{user} is not a member."]


def _find(api: "Api", name: str) -> Any:
    libraries = list(api.items("/api/libraries"))
    for field, wanted in (("id", name), ("slug", name), ("name", name), ("path", str(Path(name).resolve()))):
        matches = [library for library in libraries if library[field] == wanted]
        if len(matches) > 1:
            raise click.UsageError(f"Several libraries have that {field}. Give the id of one.")
        if matches:
            return matches[0]
    raise not_found("library")


def _url(api: "Api", name: str) -> str:
    return f"/api/libraries/{_find(api, name)['id']}"


def _full(folder: Path) -> str:
    return click.format_filename(folder.absolute())


def _summary(library: Any) -> str:
    totals = dict(library["totals"])
    size, seconds = totals.pop("size_bytes"), totals.pop("duration_seconds")
    holder = "write of tags" if library["holder"] == "tags" else library["holder"]
    state = "offline" if library["offline"] else holder and f"held by a {holder}"
    facts = [library["type"], _counted(totals) or "no files", f"{size / 1e9:.2f} GB", f"{seconds / 3600:.1f} h", state]
    return f"{library['slug']}  {library['path'] or library['name']}  ({', '.join(filter(None, facts))})"


def _scan_lines(counts: Any, problems: Any, ending: Any) -> list[str]:
    outcome = ending.get("detail") or (counts and (_counted(counts) or "no changes"))
    return [*([f"Scan: {outcome}"] if outcome else []), *(f"  {p['path']}: {p['detail']}" for p in problems or ())]


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)
