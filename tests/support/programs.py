"""Other people's programs, which CI installs and a developer may lack."""

from tests.support.servers_local import Missing, program, unavailable


def required_program(name):
    """Its path. Without it the test is skipped, but in CI it fails."""
    try:
        return program(name)
    except Missing as missing:
        unavailable(str(missing))
