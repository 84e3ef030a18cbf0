"""The live app's frames a second in headless Chromium, beside Mesa's SolaraViz, and its memory.

A frame is one step that is simulated for 64 replicates of both arms, then drawn in every panel.
Frames are counted in the page. `--full` runs the 1,000 steps at 165,000 users, and not at 20,000.
"""

import sys
import tempfile
from pathlib import Path

import psutil
from live_browser import at_step, chromium, open_tab, server
from live_timing import LAPTOP, play
from timing import compare

import swaysim

PEER = [sys.executable, str(Path(__file__).with_name("live_peer.py"))]
PEER_FRAMES = 15
UNLIMITED = ["--disable-frame-rate-limit", "--disable-gpu-vsync"]
GRAPH = {"graph": "barabasi_albert", "n": 5000, "m": 2}

# Resolves to the mean seconds between new pictures, from the first to the last.
STEP_PEER = """(button, frames) => new Promise((resolve, reject) => {
  const picture = () => document.querySelector("img.widget-image")?.src, times = [];
  let last = picture();
  setTimeout(reject, 60000, "too few frames in a minute");
  new MutationObserver(() => {
    if (!picture() || picture() === last) return;
    last = picture();
    if (times.push(performance.now()) < frames) button.click();
    else resolve((times.at(-1) - times[0]) / (frames - 1) / 1000);
  }).observe(document.body, {subtree: true, childList: true, attributeFilter: ["src"]});
  button.click();
})"""


def write_scenario(folder, name, changes):
    file = Path(folder, f"{name}.toml")
    file.write_text(swaysim.to_toml(swaysim.load_scenario("demo", changes)))
    return file


def our_frame(browser, scenario):
    """Seconds a frame over the 49 steps, at the best of three plays. Reset forgets the last."""
    times = []
    with server(scenario) as app, browser.new_context(viewport=LAPTOP) as context:
        page = open_tab(context, app.url)
        for _ in range(3):
            times.append(1 / play(page, 49))
            page.get_by_label("Reset").click()
            at_step(page, 0)
        assert not page.faults, page.faults
    print(f"{scenario.stem}: {1 / min(times):.1f} frames a second")
    return min(times)


def peer_frame(browser, scenario):
    """Seconds a frame, with Step pressed as soon as each one shows: Play would add its pause."""
    with (
        server(scenario, command=PEER) as app,
        browser.new_context(viewport=LAPTOP) as context,
    ):
        page = open_tab(context, app.url, ready="img.widget-image")
        return page.get_by_role("button", name="Step").evaluate(STEP_PEER, PEER_FRAMES)


def memory(browser, scenario):
    """The server's resident memory and the page's heap, in MB, after 100 and 1,000 steps."""
    with server(scenario) as app, browser.new_context(viewport=LAPTOP) as context:
        page, rows = open_tab(context, app.url), []
        tools = context.new_cdp_session(page)
        for step in (100, 1000):
            play(page, step)
            tools.send("HeapProfiler.collectGarbage")
            heap = tools.send("Runtime.getHeapUsage")["usedSize"]
            rows.append((psutil.Process(app.pid).memory_info().rss / 1e6, heap / 1e6))
    (server_100, page_100), (server_1000, page_1000) = rows
    print(
        f"Memory at {scenario.stem}, steps 100 and 1,000: server {server_100:.0f} and "
        f"{server_1000:.0f} MB, page {page_100:.1f} and {page_1000:.1f} MB"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        small = write_scenario(folder, "climate, 5,000 users", {"dataset.users": 5000})
        rule = {"model": "M4", "h": 0.0, "beta": 2.7, "lambda_k": 0.95}
        graph = write_scenario(folder, "5,000 users at once", {"dataset": GRAPH, "rule": rule})
        full = write_scenario(folder, "climate, 165,000 users", {"dataset.users": 165_000})
        with chromium() as browser:
            ours = {scenario: our_frame(browser, scenario) for scenario in (small, graph, full)}
            peers = {scenario: peer_frame(browser, scenario) for scenario in (small, graph)}
            users = 165_000 if "--full" in sys.argv else 20_000
            long = {"dataset.users": users, "steps": 1001}
            memory(browser, write_scenario(folder, f"{users:,} users", long))
        print("With Chromium's limit of 60 frames a second lifted:")
        with chromium(*UNLIMITED) as browser:
            free = {scenario: our_frame(browser, scenario) for scenario in ours}
    for times, screen in ((ours, "60 Hz"), (free, "no frame limit")):
        for scenario, theirs in peers.items():
            compare(f"A frame, {scenario.stem}, {screen}", times[scenario], "SolaraViz", theirs, 20)
        compare(f"A frame, {full.stem}, {screen}", times[full], "at 5,000", times[small], 0.34)


if __name__ == "__main__":
    main()
