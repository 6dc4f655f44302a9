"""What a check found."""

from enum import StrEnum

from msgspec import Struct


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Finding(Struct, frozen=True):
    check: str
    status: Status
    detail: str
    """What was found and, unless it is fine, what to do."""


def ok(check: str, detail: str) -> Finding:
    return Finding(check, Status.OK, detail)


def warning(check: str, detail: str) -> Finding:
    return Finding(check, Status.WARNING, detail)


def problem(check: str, detail: str) -> Finding:
    return Finding(check, Status.PROBLEM, detail)
