"""`slipmat`, with the ledger's waits cut from minutes to seconds."""

import sys

from slipmat_shared.contracts import jobs

jobs.LEASE_SECONDS, jobs.RENEW_SECONDS, jobs.RETRY_SECONDS = 20, 4, 3

if __name__ == "__main__":
    from slipmat.main import main

    if sys.argv[1:] == ["run", "analysis"]:
        from slipmat_analysis.ledger import dispatcher

        dispatcher.OFFER_AGAIN_SECONDS = 10
    if sys.argv[1:] == ["run", "library"]:
        from slipmat_library.scanning import survey

        # Even without a watcher, a folder whose files are new is scanned again when it changes soon after a scan.
        survey.WATCH_SECONDS = 0
    main()
