"""Prints the API's OpenAPI document, without starting a server."""

import sys
from unittest.mock import Mock

import msgspec

from slipmat_gateway.app import create_app

guard = create_app(backend=Mock(), sign_in=Mock(routes=[]))
sys.stdout.buffer.write(msgspec.json.encode(guard._app.openapi_schema.to_schema()))
