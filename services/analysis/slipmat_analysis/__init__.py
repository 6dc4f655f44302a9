"""The job ledger, the stage workers and the signal processing that they run."""

import os

# ONNX Runtime reports to Microsoft, with an id of the device, unless it finds this variable when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
