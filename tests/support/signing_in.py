"""Signs a Playwright browser context in to embedded mode, without opening a page."""

import json


def sign_in(context, address):
    response = context.request.get(f"{address.url}/sign-in?token={address.token}", max_redirects=0)
    key = response.headers["location"].partition("#session-key=")[2]
    # A blank page has no storage.
    context.add_init_script(f"if (origin !== 'null') localStorage['session-key'] ??= {json.dumps(key)}")
