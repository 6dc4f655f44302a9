"""`slipmat queue`: analysis jobs."""

from typing import Any

import click

from slipmat.selecting import search_option
from slipmat.terminal import json_option, print_json, print_table

_STATES = ("queued", "processing", "retrying", "completed", "failed", "cancelled")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def queue(context: click.Context, as_json: bool) -> None:
    """Show how far analysis has got, and add, cancel, retry or dismiss jobs."""
    if context.invoked_subcommand is None:
        from slipmat.client import connect

        with connect() as api:
            _print_queue(api.get("/api/queue"), as_json)


@queue.command("list")
@click.option("--state", type=click.Choice(_STATES))
@json_option
def list_jobs(state: str | None, as_json: bool) -> None:
    """List each track's current job."""
    from slipmat.client import connect

    with connect() as api:
        jobs = list(api.items("/api/jobs", state=state))
    _print_jobs({"items": jobs, "total": len(jobs), "next_cursor": None}, as_json)


@queue.command()
@click.argument("track_ids", nargs=-1)
@search_option("Every track that matches.")
@click.option("--outdated", is_flag=True, help="Every track that today's pipeline has not analysed.")
@click.option("--mode", type=click.Choice(["full", "native", "neural", "index"]), default="full", show_default=True)
@click.option("--second-opinion", is_flag=True, help="Also ask Essentia for the key and tempo.")
@json_option
def add(track_ids: tuple[str, ...], search: str | None, outdated: bool, as_json: bool, **job: object) -> None:
    """Queue tracks for analysis."""
    from slipmat.client import connect

    if outdated:
        search = f"{search or ''}&outdated=true"
    if bool(track_ids) == (search is not None):
        raise click.UsageError("Name some tracks, or use --search or --outdated.")
    with connect() as api:
        _print_jobs(api.post("/api/jobs", {"track_ids": track_ids or None, "search": search} | job), as_json)


@queue.command()
@json_option
def wait(as_json: bool) -> None:
    """Wait until no job is active. With no server running, this does the analysis itself."""
    import time

    from slipmat.client import connect

    with connect(analyse=True) as api:
        told = False
        while (state := api.get("/api/queue"))["remaining"]:
            if state["waiting_for_files"] and not told:
                click.echo(_waiting_note(state), err=True)
                told = True
            time.sleep(0.5)
    _print_queue(state, as_json)


def _job_action(verb: str, summary: str) -> None:
    @queue.command(verb, help=summary)
    @click.argument("job_ids", nargs=-1)
    @click.option("--all", "every", is_flag=True, help="Every job that can be.")
    @json_option
    def act(job_ids: tuple[str, ...], every: bool, as_json: bool) -> None:
        from urllib.parse import quote

        from slipmat.client import connect

        if bool(job_ids) == every:
            raise click.UsageError("Name some jobs, or use --all.")
        with connect() as api:
            jobs = [api.post(f"/api/jobs/{quote(id, safe='')}/{verb}") for id in job_ids]
            result = api.post(f"/api/jobs/{verb}") if every else {"changed": len(jobs)}
        if as_json:
            print_json(result)
        else:
            click.echo(f"{result['changed']} jobs changed.")


_job_action("cancel", "Cancel queued, retrying or running jobs.")
_job_action("retry", "Queue failed or cancelled jobs again.")
_job_action("dismiss", "Take failed or cancelled jobs off the list.")


def _print_queue(state: Any, as_json: bool) -> None:
    if as_json:
        print_json(state)
    else:
        print_table([*_STATES, "backlog"], [[*(state["counts"][name] for name in _STATES), state["backlog"]]])
        if state["waiting_for_files"]:
            click.echo(_waiting_note(state))


def _waiting_note(state: Any) -> str:
    return f"{state['waiting_for_files']} jobs wait for a disk that is away, and go on when it is back."


def _print_jobs(page: Any, as_json: bool) -> None:
    if as_json:
        print_json(page)
    else:
        columns = ("id", "state", "stage", "attempts", "title", "detail")
        print_table([name.title() for name in columns], [[job[name] for name in columns] for job in page["items"]])
        click.echo(f"{page['total']} jobs")
        if page.get("missing"):
            click.echo(f"{page['missing']} tracks were left out, because their files are missing.")
