"""What tests of the pages share: finding things, and a network that is slow, stalled or down."""

from contextlib import contextmanager

from playwright.sync_api import expect

LATENCY_MS = 150
NAMES = ["Alfa", "Bravo", "Charlie", "Delta", "Echo", "Foxtrot", "Golf", "Hotel", "India", "Juliett", "Kilo", "Lima"]


def titles(page):
    return page.locator(".track-rows .title-cell a")


def row(page, title):
    return page.locator(".track-rows .track-row", has=page.get_by_role("link", name=title, exact=True))


def notice(page, text):
    return page.locator(".notice", has_text=text)


def go_to(page, place):
    """Follows a link in the sidebar."""
    page.get_by_role("navigation").get_by_role("link", name=place).click()


def all_saved(page):
    """Waits until the server has answered every write that the page has made."""
    expect(page.locator("#saving")).to_have_js_property("hidden", True)


def slow_down(page, latency_ms=LATENCY_MS):
    """From now on, every request of this tab takes at least this long."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    conditions = {"offline": False, "latency": latency_ms, "downloadThroughput": -1, "uploadThroughput": -1}
    devtools.send("Network.emulateNetworkConditions", conditions)


def open_page(page, address):
    """Opens a page, and waits until its script has taken it over."""
    page.goto(address)
    page.locator("main[data-mounted]").wait_for()


def open_list(page, address):
    """Opens a page with a track table, and slows its network down once the rows are there."""
    page.goto(address)
    expect(titles(page).first).to_be_visible()
    slow_down(page)
    return page


@contextmanager
def stalled(page, pattern):
    """Requests that match wait until the block ends, and then go on in order."""
    waiting, is_open = [], False
    page.route(pattern, lambda route: route.fallback() if is_open else waiting.append(route))
    yield waiting
    is_open = True
    for route in waiting:
        route.fallback()


@contextmanager
def server_down(page, pattern="**/api/**"):
    """Requests that match get no answer until the block ends. Add "ERR_FAILED" to `failed_requests`."""
    is_down = True
    page.route(pattern, lambda route: route.abort() if is_down else route.fallback())
    yield
    is_down = False
