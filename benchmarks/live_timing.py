"""Times the live app as a user meets it: `python benchmarks/live_timing.py [SCENARIO]...`."""

import sys
import time
from pathlib import Path
from typing import NamedTuple

from live_browser import chromium, open_tab, scrub, server

LAPTOP = {"width": 1440, "height": 800}


class AppTimes(NamedTuple):
    first_frame: float  # seconds from the command, with a browser that is open already
    frames_a_second: float  # while playing at the fastest speed, over the first half of the steps
    add: float  # seconds until bots that are added halfway show
    seek_ahead: float  # seconds from there to the last step, none of it simulated yet
    seek_back: float  # seconds from there to step 1
    peak_gb: float  # the server's


# Plays, pauses at a step, and resolves to the frames a second since the first new frame.
PLAY = """(stop) => new Promise((resolve) => {
  const app = document.querySelector(".sw-app"), times = [];
  new MutationObserver((_, observer) => {
    if (app.dataset.step > 0) times[app.dataset.step] ??= performance.now();
    if (app.dataset.step < stop) return;
    observer.disconnect();
    app.querySelector("[aria-label=Pause]")?.click();
    resolve((1000 * (stop - 1)) / (times[stop] - times[1]));
  }).observe(app, {attributeFilter: ["data-step"]});
  app.querySelector("[aria-label=Play]").click();
})"""

# Sets the timeline or presses a button, and resolves to the seconds until a selector matches.
WAIT = """([step, selector]) => new Promise((resolve) => {
  const start = performance.now(), timeline = document.querySelector("[aria-label=Timeline]");
  if (step === null) document.querySelector("form [type=submit]").click();
  else Object.assign(timeline, {value: step}).dispatchEvent(new Event("input"));
  const look = () => document.querySelector(selector)
    ? resolve((performance.now() - start) / 1000) : requestAnimationFrame(look);
  look();
})"""


def play(page, stop):
    """Frames a second from step 1 to `stop`, at the fastest speed."""
    page.get_by_label("Speed").select_option(label="Fastest")
    return page.evaluate(PLAY, stop)


def time_app(scenario):
    """Start `swaysim live` on a scenario of five steps or more, use it, and stop it."""
    with chromium() as browser:
        context, start = browser.new_context(viewport=LAPTOP), time.perf_counter()
        with server(scenario) as app:
            page = open_tab(context, app.url, seconds=600)
            first_frame = time.perf_counter() - start
            last = int(page.get_by_label("Timeline").get_attribute("max"))
            rate = play(page, last // 2)
            scrub(page, last // 2)
            add = page.evaluate(WAIT, [None, '[aria-label="Remove bot_influx"]'])
            seeks = [page.evaluate(WAIT, [to, f'[data-step="{to}"]']) for to in (last, 1)]
            assert not page.faults, page.faults
            status = Path(f"/proc/{app.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1e6
    return AppTimes(first_frame, rate, add, *seeks, peak)


if __name__ == "__main__":
    for scenario in sys.argv[1:] or ["demo"]:
        times = time_app(scenario)._asdict()
        print(scenario, *(f"{name} {value:.3g}" for name, value in times.items()), sep=" | ")
