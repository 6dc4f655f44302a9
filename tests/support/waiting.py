import time


def eventually(probe, seconds=120, tolerate=()):
    """Wait for background work: the first true value that `probe` gives."""
    deadline, pause, error = time.monotonic() + seconds, 0.02, None
    while time.monotonic() < deadline:
        try:
            if value := probe():
                return value
        except tolerate as caught:
            error = caught
        time.sleep(pause)
        pause = min(pause * 1.1, 0.25)
    raise TimeoutError(f"Still waiting after {seconds} s for {probe!r}") from error
