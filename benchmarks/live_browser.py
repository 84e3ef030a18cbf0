"""Opens the live app in headless Chromium, for its benchmark, tests and screenshot."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
LIVE = [sys.executable, "-m", "swaysim", "live", "--port", "0", "--no-browser"]


@contextmanager
def server(*arguments, command=LIVE):
    """A server process on a free loopback port. Its `url` is the address that it printed."""
    call = [*command, *map(str, arguments)]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.url = re.search(r"http://\S+", process.stdout.readline())[0]
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(20)
            finally:
                process.kill()


@contextmanager
def chromium(*more_flags):
    """A browser that can resolve no name, and so reaches nothing but 127.0.0.1."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*flags, *more_flags])


def open_tab(context, url, ready=".sw-app[data-step]", seconds=60):
    """A page whose `faults` lists console errors, and requests to other addresses, all aborted."""
    page = context.new_page()
    page.faults = faults = []

    def foreign(address):
        return not re.sub("^(blob:http|ws)", "http", address).startswith((url, "data:", "about:"))

    for event in ("request", "websocket"):
        page.on(event, lambda request: foreign(request.url) and faults.append(request.url))
    page.route(foreign, lambda route: route.abort())
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.set_default_timeout(1000 * seconds)  # a first run compiles kernels
    page.goto(url)
    page.wait_for_selector(ready)
    return page


def at_step(page, step):
    """Wait until the page shows a step."""
    page.wait_for_selector(f'.sw-app[data-step="{step}"]')


def scrub(page, step):
    """Move the timeline's handle, and wait for that step."""
    page.get_by_label("Timeline").fill(str(step))
    at_step(page, step)
