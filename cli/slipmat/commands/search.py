"""`slipmat search`."""

import click

from slipmat.terminal import json_option, print_json, print_table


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
@json_option
def search(words: tuple[str, ...], limit: int | None, as_json: bool, **filters: object) -> None:
    """Find tracks by the starts of WORDS in their title, artist or album."""
    from itertools import islice

    from slipmat.client import connect

    with connect() as api:
        filters["q"] = " ".join(words)
        tracks = list(islice(api.items("/api/tracks", **filters), limit))
        total = api.get("/api/tracks", limit=1, **filters)["total"] if limit else len(tracks)
    if as_json:
        return print_json({"items": tracks, "total": total, "next_cursor": None})
    columns = ("id", "bpm", "camelot", "artist", "title", "review")
    print_table(("Id", "BPM", "Key", "Artist", "Title", "Review"), [[track[c] for c in columns] for track in tracks])
    return click.echo(f"{len(tracks)} of {total} tracks")
