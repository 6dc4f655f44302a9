"""Reading audio files. Every time in Slipmat lies on the timeline that FFmpeg decodes by default."""


class UndecodableAudio(Exception):
    """A file that opens but gives no audio that Slipmat can use. The message is a plain reason for the user."""
