from tests.support.audio import write_tone
from tests.support.command import slipmat


def test_names_with_escape_sequences_reach_the_terminal_as_text(server, settings, tmp_path):
    name = "\x1b]0;owned\x07\x9b2J"
    write_tone(tmp_path / name / "inner" / f"{name}.wav", seconds=1, title=name)
    server.scan(tmp_path / name)
    for arguments in (
        ("library", "add", tmp_path / name / "inner"),
        ("library", "list"),
        ("search",),
        ("search", name, name, f"--{name}"),
        ("readiness",),
        ("export", "--out", tmp_path / f"out{name}"),
        ("backup", tmp_path / name / "inner" / f"{name}.wav"),
    ):
        done = slipmat(settings.data_dir, *arguments, check=False)
        printed = done.stdout + done.stderr
        assert "owned" in printed, arguments
        assert printed.replace("\n", "").isprintable(), arguments
