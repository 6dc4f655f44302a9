"""Whether players take a file as it is. An export puts right everything that is found here."""

from collections.abc import Iterator, Sequence

from slipmat_exchange.readiness.inspection import Original
from slipmat_exchange.readiness.players import Player, labels
from slipmat_shared.contracts.club import Finding, Verdict
from slipmat_shared.media.probe import AudioInfo

FAT32_MAX_BYTES = (4 << 30) - 1

_CONVERT = "An export converts it to plain AIFF."
_CONVERT_MONO = "A bundle converts it to stereo AIFF. A stick takes it as it is, as rekordbox's own do."


def needs_conversion(original: Original, players: Sequence[Player]) -> bool:
    return any(_content_findings(original, players))


def format_findings(original: Original, players: Sequence[Player]) -> Iterator[Finding]:
    yield from _content_findings(original, players)
    if original.format and original.path.suffix.lower() not in original.suffixes:
        reason = f"The file holds {original.format}, but its name does not end in {original.suffixes[0]}."
        yield Finding(Verdict.FAILS, "wrong_extension", reason, "An export names its copy correctly.", mended=True)


def firmware_findings(original: Original, players: Sequence[Player]) -> Iterator[Finding]:
    for player in players:
        if original.format and (version := player.firmware.get(original.format)):
            reason = f"The {player.label} plays {original.format} only with firmware {version} or later."
            yield Finding(Verdict.PLAYS, "firmware", reason, "Ask the venue, or export everything as AIFF.")


def _content_findings(original: Original, players: Sequence[Player]) -> Iterator[Finding]:
    for verdict, code, reason in _faults(original, players):
        is_mono = code == "channels" and original.audio.channels == 1
        yield Finding(verdict, code, reason, _CONVERT_MONO if is_mono else _CONVERT, mended=True)


def _faults(original: Original, players: Sequence[Player]) -> Iterator[tuple[Verdict, str, str]]:
    audio, header, format = original.audio, original.header, original.format
    if refusing := labels(player for player in players if format not in player.sample_rates):
        yield Verdict.FAILS, "format", f"{format or _describe(original)} does not play on the {refusing}."
    if format is None:
        return
    listing = [player for player in players if format in player.sample_rates]
    if refusing := labels(player for player in listing if audio.sample_rate not in player.sample_rates[format]):
        rate = f"{audio.sample_rate / 1000:g} kHz"
        yield Verdict.FAILS, "sample_rate", f"{format} at {rate} does not play on the {refusing}."
    if audio.bit_depth and (refusing := labels(p for p in listing if audio.bit_depth not in p.bit_depths)):
        depth = f"{audio.bit_depth}-bit{' float' * audio.codec.startswith('pcm_f')}"
        yield Verdict.FAILS, "bit_depth", f"{depth} {format} does not play on the {refusing}."
    if header.format_changes:
        yield Verdict.FAILS, "format_changes", "Its sample rate or its channels change part of the way through."
    if header.extensible_wav:
        yield Verdict.FAILS, "wav_header", "The WAV header is of the extensible kind, which gives error E-8305."
    if original.size_bytes > FAT32_MAX_BYTES:
        yield Verdict.FAILS, "too_large", "The file is larger than the 4 GiB that a FAT32 stick can hold."
    if audio.channels != 2 and not (audio.channels == 1 and all(player.mono for player in players)):
        kind = "mono" if audio.channels == 1 else f"{audio.channels}-channel"
        yield Verdict.UNKNOWN, "channels", f"The players' manuals do not say whether {kind} audio plays."
    if header.rf64:
        yield Verdict.UNKNOWN, "rf64", "The players' manuals do not say whether WAV in the RF64 form plays."
    if header.aiff_c:
        yield Verdict.UNKNOWN, "aiff_c", "The players' manuals do not say whether AIFF-C plays."
    if header.unindexed_vbr:
        yield Verdict.UNKNOWN, "vbr_header", "The MP3 has a variable bitrate, and no header for a player to seek by."


def _describe(original: Original) -> str:
    audio = original.audio
    if isinstance(audio, AudioInfo) and audio.codec == "aac" and audio.codec_profile != "LC":
        return f"AAC with the {audio.codec_profile} profile"
    return f"{audio.codec.capitalize()} audio in {audio.container.upper()}"
