"""Makes live.png, the README's screenshot of `swaysim live`. It needs Playwright and chromium."""

import runpy
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

from PIL import Image

HERE = Path(__file__).parent
drive = SimpleNamespace(**runpy.run_path(str(HERE.parents[1] / "benchmarks" / "live_browser.py")))

with drive.server() as app, drive.chromium() as browser:
    page = drive.open_tab(browser.new_context(viewport={"width": 1440, "height": 800}), app.url)
    drive.scrub(page, 38)
    page.get_by_label("Timeline").blur()
    image = Image.open(BytesIO(page.screenshot())).convert("RGB")

image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=4).save(HERE / "live.png", optimize=True)
