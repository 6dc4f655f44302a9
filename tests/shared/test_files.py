"""Flushing on macOS, which is imitated by giving `fcntl` the request that only that system has."""

import errno
import fcntl
import os
import stat

import pytest

from slipmat_shared.files import write_atomically

F_FULLFSYNC = 51


def as_on_macos(monkeypatch, full_sync):
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, request: {F_FULLFSYNC: full_sync}[request](descriptor))


def failing_with(number):
    def fail(_descriptor):
        raise OSError(number, os.strerror(number))

    return fail


def test_the_drive_is_flushed_for_a_file_and_then_for_its_name(tmp_path, monkeypatch):
    flushed = []
    as_on_macos(monkeypatch, lambda descriptor: flushed.append(stat.S_IFMT(os.fstat(descriptor).st_mode)))
    write_atomically(tmp_path / "a", b"kept")
    assert flushed == [stat.S_IFREG, stat.S_IFDIR]


def test_a_share_without_a_full_flush_can_still_be_written(tmp_path, monkeypatch):
    as_on_macos(monkeypatch, failing_with(errno.ENOTSUP))
    write_atomically(tmp_path / "a", b"kept")
    assert (tmp_path / "a").read_bytes() == b"kept"


def test_a_flush_that_fails_is_not_taken_for_a_write(tmp_path, monkeypatch):
    as_on_macos(monkeypatch, failing_with(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        write_atomically(tmp_path / "a", b"lost")
    assert list(tmp_path.iterdir()) == []
