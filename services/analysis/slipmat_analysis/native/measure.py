"""Runs every meter, and the networks' front end, over one decode of a file."""

from collections.abc import Callable

from slipmat_analysis import identity
from slipmat_analysis.features import FeatureExtractor, Features
from slipmat_analysis.native.chunks import chunks
from slipmat_analysis.native.levels import CorrelationMeter, SilenceMeter
from slipmat_analysis.native.loudness import LoudnessMeter
from slipmat_analysis.native.pcm_id import PcmDigest
from slipmat_analysis.native.peaks import PeakMeter
from slipmat_analysis.native.spectrum import SpectrumMeter
from slipmat_analysis.native.waveform import WaveformMeter
from slipmat_shared.contracts.reports import NativeReport, NativeSummary, PlayerColumns
from slipmat_shared.media.decode import Decoder
from slipmat_shared.media.source import AudioPath


def measure(
    path: AudioPath, keep_columns: Callable[[str, PlayerColumns], None] | None = None
) -> tuple[NativeReport, Features]:
    """Raises UndecodableAudio with a reason for the user, or OSError if the file cannot be read.

    A club player's waveform is measured only if there is a `keep_columns`, which gets it with the audio's identity.
    """
    with Decoder(path) as decoder:
        info, rate = decoder.info, decoder.info.sample_rate
        digest, loudness, peaks = PcmDigest(info), LoudnessMeter(rate, info.channel_names), PeakMeter()
        silence, stereo = SilenceMeter(), CorrelationMeter()
        waveform, spectrum, extractor = WaveformMeter(rate), SpectrumMeter(rate), FeatureExtractor(rate)
        columns = None
        if keep_columns:
            from slipmat_formats.stick.meter import ColumnMeter, lead_in_of  # `slipmat analyze` starts sooner without

            columns = ColumnMeter(rate, lead_in_of(path, info.container))
        for chunk in chunks(decoder.blocks(), info.channels):
            for meter in (digest, loudness, peaks, silence, stereo, waveform, spectrum):
                meter.feed(chunk)
            extractor.feed(chunk.without_history(chunk.mono))
            if columns:
                columns.feed([chunk.without_history(channel) for channel in chunk.channels])

    integrated_lufs, range_lu, short_term_lufs = loudness.finish()
    leading_frames, trailing_frames = silence.silent_frames()
    spectral_figures, cutoff_hz = spectrum.finish()
    overview, detail = waveform.finish()
    report = NativeReport(
        pcm_id=digest.hexdigest(),
        pipeline=identity.native_pipeline(),
        versions=identity.native_versions(),
        summary=NativeSummary(
            duration_seconds=decoder.frames / rate,
            sample_rate=rate,
            channels=info.channels,
            loudness_lufs=integrated_lufs,
            loudness_range_lu=range_lu,
            true_peak_dbtp=peaks.true_peak_dbtp(),
            clipped_samples=peaks.clipped_samples,
            leading_silence_seconds=round(leading_frames / rate, 3),
            trailing_silence_seconds=round(trailing_frames / rate, 3),
            stereo_correlation=stereo.correlation(),
            cutoff_hz=cutoff_hz,
            truncated=decoder.truncated,
            decode_errors=decoder.errors,
        ),
        short_term_lufs=short_term_lufs,
        spectrum=spectral_figures,
        overview=overview,
        detail=detail,
    )
    if keep_columns and columns:
        keep_columns(report.pcm_id, columns.finish())
    return report, extractor.finish()
