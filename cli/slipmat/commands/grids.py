"""`slipmat grids`: the newer grids on offer, and the tempo range."""

from typing import TYPE_CHECKING

import click

from slipmat.api_commands import Output, api_command, follow
from slipmat.commands.analyze import read_tempo_range

if TYPE_CHECKING:
    from slipmat.client import Api

_OFFERED = "offered=true"


@click.group()
def grids() -> None:
    """Answer the offers of newer grids, and set the range in which tempos are counted."""


@api_command(grids, "offers")
def offers(api: "Api") -> Output:
    """List the tracks whose grid was kept, although a newer analysis found another."""
    tracks = [api.get(f"/api/tracks/{item['id']}") for item in api.items("/api/tracks", offered="true")]
    lines = [f"{each['id']}  {each['bpm']:g} to {each['offer']['bpm']:g} BPM  {each['title']}" for each in tracks]
    return tracks, lines or ["No grid is on offer."]


def _answer(name: str, summary: str, *, accept: bool) -> None:
    def answer(api: "Api", tracks: tuple[str, ...], every: bool) -> Output:
        if bool(tracks) == every:
            raise click.UsageError("Give track ids, or --all.")
        selection = {"search": _OFFERED} if every else {"track_ids": tracks}
        ended = follow(api, api.post("/api/analysis/offers", {**selection, "accept": accept})["operation"])
        if not ended["result"]:
            return ended, [f"{ended['detail']} ({ended['reason']})"]
        return ended, [f"Offers answered: {ended['result']['changed']:,}"]

    answer.__doc__ = summary
    with_all = click.option("--all", "every", is_flag=True, help="Every track that has an offer.")(answer)
    api_command(grids, name)(click.argument("tracks", nargs=-1)(with_all))


_answer("take", "Take the newer grids. Cues stay at their times.", accept=True)
_answer("keep", "Keep the present grids, and drop the offers.", accept=False)


@api_command(grids, "range")
@click.argument("wanted", metavar="[LOW-HIGH|none]", required=False)
def tempo_range(api: "Api", wanted: str | None) -> Output:
    """Show or set the tempos that tracks are counted in from now on, such as 90-180."""
    if wanted is None:
        settings = api.get("/api/analysis/settings")
    else:
        span = None if wanted == "none" else read_tempo_range(wanted)
        body = {"tempo_range": span and {"low": span.low, "high": span.high}}
        settings = api.call("PUT", "/api/analysis/settings", json=body)
    held = settings["tempo_range"]
    return settings, [f"{held['low']:g} to {held['high']:g} BPM" if held else "No tempo range is set."]
