"""Watches one library: notices its disk going and coming, and starts the scans that nobody has to ask for."""

import threading
import time

import structlog

from slipmat_library import claims, disks, presence, retries, roots
from slipmat_library.application import LibraryService
from slipmat_library.scanning import arrivals
from slipmat_library.scanning.file_events import Listener
from slipmat_library.scanning.walk import Walk
from slipmat_shared.contracts.libraries import Claim, Holder, LibraryState, ScanMode
from slipmat_shared.contracts.messages import new_id

log = structlog.get_logger()

TICK_SECONDS = 0.5
POLL_SECONDS = 2
"""How often the disk is asked whether it is there."""
SHORTEST_RESCAN_SECONDS = 120
RESCAN_CPU_SHARE = 1 / 500
"""How much of one core the periodic rescans of a library may use."""
WALKING_SHARE = 1 / 10
"""How much of the time may go on walking a library, however many changes are heard of."""


class Watcher:
    def __init__(self, service: LibraryService, library_id: str) -> None:
        self._service, self._id, self._settings = service, library_id, service.settings
        self._listener: Listener | None = None
        self._listening_to: object = None
        """The root and its inode. A folder that is mounted again needs a new listener."""
        self._heard = False
        self._looked_at = self._compared_at = 0.0
        self._walk_seconds = self._walk_cpu_seconds = 0.0
        self._unsettled: dict[bytes, str] = {}
        """The digests, as last seen, of folders that no scan has been able to finish."""

    def run(self, stopping: threading.Event) -> None:
        try:
            while self.tick() and not stopping.wait(TICK_SECONDS):
                pass
        finally:
            self._listen_to(None)

    def tick(self) -> bool:
        """False once the library has been removed."""
        now, heard = self._service.now(), bool(self._listener and self._listener.heard())
        polling = abs(now - self._looked_at) >= POLL_SECONDS
        if not (heard or polling):
            return True
        self._heard |= heard
        library = self._service.load(self._id).state
        if library.removed:
            return False
        if polling:
            self._looked_at = now
            self._check_disk(library)
            library = self._service.load(self._id).state
        may_scan = library.scans_itself and not library.offline and not library.claim
        if may_scan and self._needs_scan(library, now, polling=polling):
            self._start_scan()
        return True

    def _check_disk(self, library: LibraryState) -> None:
        if not self._settings.watch:
            if library.offline:
                presence.check(self._service, library)
            return
        online = presence.check(self._service, library)
        self._listen_to(library.root if online and library.scans_itself else None)
        if self._listener and self._listener.ended:
            detail = "Changes are found by rescans alone. On Linux, raising fs.inotify.max_user_watches may help."
            log.warning("watching_failed", library=library.name, detail=detail)
            self._listener.close()
            self._listener = None

    def _listen_to(self, root: bytes | None) -> None:
        status = disks.look_at(root) if root else None
        folder = status and (root, status.device_and_inode)
        if folder != self._listening_to:
            if self._listener:
                self._listener.close()
            self._listener = Listener(root, roots.real(self._settings.data_dir)) if root and folder else None
            self._listening_to = folder

    def _needs_scan(self, library: LibraryState, now: float, *, polling: bool) -> bool:
        if self._id in retries.due(self._service, retries.Work.SCAN):
            return True
        if polling and arrivals.is_due(self._service, library):
            return True
        waited, period = abs(now - self._compared_at), self._rescan_seconds()
        if not ((self._heard and waited >= self._walk_seconds / WALKING_SHARE) or (period and waited >= period)):
            return False
        self._heard, self._compared_at = False, now
        return self._differs_from_index(library)

    def _rescan_seconds(self) -> float | None:
        """Every library is rescanned, since nothing tells whether a share reports the changes that others make."""
        if self._settings.rescan_minutes is not None:
            return self._settings.rescan_minutes * 60
        if not self._settings.watch:
            return None
        costs = (self._walk_cpu_seconds / RESCAN_CPU_SHARE, self._walk_seconds / WALKING_SHARE)
        return max(SHORTEST_RESCAN_SECONDS, *costs)

    def _differs_from_index(self, library: LibraryState) -> bool:
        """Asked without the claim, so that a library in which nothing has changed costs no event."""
        started, started_cpu = time.monotonic(), time.thread_time()
        walk = Walk(library.root, library.type, roots.real(self._settings.data_dir))
        digests, unsettled, differs = self._service.index.digests(self._id), {}, False
        for listing in walk:
            known = digests.pop(listing.folder, None)
            if known == "":  # it has a retry of its own, and counts here only when it changes again
                unsettled[listing.folder] = listing.digest
                differs |= self._unsettled.get(listing.folder) != listing.digest
            elif listing.digest != known and not (listing.empty and known is None):
                return True
        self._unsettled = unsettled
        self._walk_seconds, self._walk_cpu_seconds = time.monotonic() - started, time.thread_time() - started_cpu
        return differs or not all(map(walk.hides, digests))

    def _start_scan(self) -> None:
        service = self._service
        with service.transaction():
            library = service.load(self._id)
            if library.state.removed or not library.state.scans_itself:
                return
            retries.scan_now(service, self._id)  # it stays due until a scan has run to its end
            if not library.state.claim:
                claim = Claim(id=new_id(), holder=Holder.SCAN, mode=ScanMode.AUTOMATIC, started_at=service.now())
                claims.take(service, library, claim)
