"""`slipmat search`."""

from typing import Any

import click

from slipmat.terminal import json_option, print_json, print_table, printable


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1)
@click.option("--bpm-min", type=float)
@click.option("--bpm-max", type=float)
@click.option("--half-double", is_flag=True, help="Also match half and double the BPM range.")
@click.option("--key", help="A name (F#m), a Camelot code (11A) or an Open Key code (4m).")
@click.option("--compatible", is_flag=True, help="Also match the keys that mix with --key.")
@click.option("--kind", type=click.Choice(["track", "sample"]))
@click.option("--review", type=click.Choice(["unreviewed", "needs_review", "reviewed"]))
@click.option("--genre")
@click.option("--label")
@click.option("--energy-min", type=int)
@click.option("--energy-max", type=int)
@click.option("--vocals/--no-vocals", default=None)
@click.option("--outdated", is_flag=True, default=None, help="Only tracks that today's pipeline has not analysed.")
@click.option("--sort", help="A column such as bpm; -bpm reverses it.")
@click.option("--limit", type=click.IntRange(min=1), help="Print at most this many.  [default: all]")
@click.option("--complete", is_flag=True, help="List the fields or values that could end the query instead.")
@json_option
def search(words: tuple[str, ...], limit: int | None, complete: bool, as_json: bool, **filters: object) -> None:
    """Find tracks. WORDS are a query, as in the search box. Quote it, since a shell acts on > and brackets.

    \b
    slipmat search night bus -dirty
    slipmat search 'label:"night shift" bpm:124..128 rating>=4 added<30d'
    slipmat search --complete genre:
    """
    from itertools import islice

    from slipmat.client import connect

    # Unknown options reach us so that `-dirty` can, but `--dirty` is a slip.
    if unknown := [word for word in words if word.startswith("--") and word[2:3].isalpha()]:
        raise click.NoSuchOption(unknown[0])
    filters["q"] = query = " ".join(words)
    with connect() as api:
        if complete:
            return _print_completions(api.get("/api/search/completions", q=query), as_json)
        tracks = list(islice(api.items("/api/tracks", **filters), limit))
        total = api.get("/api/tracks", limit=1, **filters)["total"] if limit else len(tracks)
        advice = api.get("/api/search/advice", q=query)
    if as_json:
        return print_json({"items": tracks, "total": total, "next_cursor": None, **advice})
    columns = ("id", "bpm", "camelot", "artist", "title", "review")
    print_table(("Id", "BPM", "Key", "Artist", "Title", "Review"), [[track[c] for c in columns] for track in tracks])
    click.echo(f"{len(tracks)} of {total} tracks")
    for note in [f"Did you mean: {advice['did_you_mean']}"] if advice["did_you_mean"] else advice["notes"]:
        click.echo(printable(note), err=True)
    return None


def _print_completions(page: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(page)
    return print_table(("Query", "Takes"), [(item["query"], item["hint"]) for item in page["items"]])
