"""The app in real headless Chromium, against servers that these tests start on loopback."""

import runpy
import tomllib
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import swaysim

drive = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "benchmarks/live_browser.py"))
pytestmark = pytest.mark.skipif(not drive.CHROMIUM, reason="no chromium on PATH")
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=console.error(1)>"
TREATED, BOTS = (0, 158, 115), (240, 196, 25)
SCENARIO = f"""
name = "{MARKUP}"
dataset = "data"
replicates = 16

[rule]
model = "M4"
fit = "fit"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder's nåme")
    dataset = swaysim.synth("climate", users=1500, steps=12).dataset
    dataset = replace(dataset, users=np.array([MARKUP + id for id in dataset.users], object))
    dataset.save(folder / "data")
    swaysim.calibrate(dataset, folder / "fit", models=["M4"], replicates=16, report=False)
    report = '<h1>The saved report</h1><a href="#end">Go</a><p id="end" style="margin: 200vh 0">End'
    (folder / "fit" / "report.html").write_text(report)
    (folder / "plain.toml").write_text(SCENARIO)
    return folder


@pytest.fixture(scope="module")
def app(folder):
    with drive.server(folder / "plain.toml") as process:
        yield process
    assert process.returncode == 0  # Ctrl-C is a clean stop


@pytest.fixture(scope="module")
def context():
    with drive.chromium() as browser:
        yield browser.new_context(viewport={"width": 1366, "height": 680})


@pytest.fixture
def page(context, app):
    page = drive.open_tab(context, app.url)
    yield page
    assert page.faults == []
    page.close()


def pixels(page, label, colour):
    """How many pixels of a canvas have a colour."""
    image = np.array(Image.open(BytesIO(page.get_by_role("img", name=label).screenshot())), int)
    return np.count_nonzero(np.abs(image[..., :3] - colour).max(axis=-1) < 12)


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(file := folder / started.value.suggested_filename)
    return file


def test_play_add_bots_see_the_arms_part_scrub_download_and_repeat(
    page, context, app, tmp_path, cli
):
    sentence = page.locator(".sw-charts .sw-sentence")
    page.get_by_label("Speed").select_option(label="Fastest")
    page.get_by_label("Play").click()
    drive.at_step(page, 11)
    expect(page.get_by_label("Play")).to_be_visible()
    assert pixels(page, "Magnetization", TREATED) == pixels(page, "The network", BOTS) == 0

    drive.scrub(page, 3)
    expect(page.locator(".sw-date")).to_have_text("2019-01-22")
    page.locator("form [name=share]").fill("0.2")
    page.get_by_role("button", name="Add at step 3").click()
    expect(page.locator(".sw-marks")).to_have_text("bot_influx")
    expect(sentence).to_contain_text("unchanged at step 3")
    page.get_by_label("Step", exact=True).click()
    expect(sentence).to_contain_text("lowers the magnetization")
    at_four = (
        sentence.inner_text().partition("lowers")[2],
        page.get_by_label("The network").screenshot(),
    )

    drive.scrub(page, 6)
    page.get_by_role("tab", name="Rule").click()
    page.get_by_label("beta slider").fill("3.5")
    expect(page.locator(".sw-marks")).to_contain_text("sliders at step 6")
    page.get_by_label("Play").click()
    drive.at_step(page, 11)
    assert pixels(page, "Magnetization", TREATED) > 30
    assert pixels(page, "The network", BOTS) > 100
    last = sentence.inner_text()
    drive.scrub(page, 4)
    expect(sentence).to_contain_text(at_four[0])
    assert page.get_by_label("The network").screenshot() == at_four[1]

    other = drive.open_tab(context, app.url)
    expect(other.locator(".sw-count")).to_have_text("step 0 of 11")
    expect(other.locator(".sw-marks")).to_be_empty()
    other.close()

    scenario = download(page, "Scenario TOML", tmp_path)
    move = tomllib.loads(scenario.read_text("utf-8"))["interventions"][1]
    assert (move["kind"], move["start"], move["rule"]) == ("rule_change", 6, {"beta": 3.5})
    code, output = cli("run", scenario, "--out", tmp_path / "run", "--set", "sensitivity=false")
    assert code == 0
    assert last in " ".join(output.split())
    effects = download(page, "Effects CSV", tmp_path)
    assert effects.read_bytes() == (tmp_path / "run" / "effects.csv").read_bytes()

    page.get_by_label("Reset").click()
    drive.at_step(page, 0)


def test_a_bad_value_gets_a_message_beside_its_field_and_the_run_goes_on(page):
    page.get_by_label("Speed").select_option(label="1 step/s")
    page.get_by_label("Play").click()
    page.locator("form [name=share]").fill("lots")
    page.get_by_role("button", name="Add at step").click()
    expect(page.locator("form [name=share] + .sw-error")).to_contain_text("a valid number")
    page.get_by_role("tab", name="Run").click()
    page.get_by_label("Seed").fill("-1")
    page.keyboard.press("Enter")
    expect(page.locator("[name=seed] + .sw-error")).to_contain_text("greater than or equal to 0")
    page.get_by_label("Speed").select_option(label="Fastest")
    drive.at_step(page, 11)
    page.get_by_role("tab", name="Rule").click()
    page.locator("select[name=rule]").select_option("noisy_voter")
    expect(page.get_by_label("noise", exact=True)).to_have_value("0.01")


def test_the_button_names_a_start_that_was_typed(page):
    page.get_by_text("Timing, trigger and name").click()
    page.locator("form [name=start]").fill("7")
    page.get_by_role("button", name="Add with start = 7").click()
    expect(page.locator(".sw-list")).to_contain_text("From step 7")
    page.locator("select[name=kind]").select_option("shock")
    expect(page.get_by_role("button", name="Add at step 0")).to_be_visible()


def test_accounts_and_the_report_open_with_names_as_text_and_nothing_clipped(page):
    expect(page.locator("h1")).to_have_text(MARKUP)
    canvas = page.get_by_label("The network")
    box = canvas.bounding_box()
    canvas.click(position={"x": 0.75 * box["width"], "y": 0.5 * box["height"]})
    expect(page.locator(".sw-account h3")).to_contain_text(MARKUP)
    expect(page.locator(".sw-account")).to_contain_text("x = ")
    assert page.locator(".sw-app img").count() == 0
    overflowing = """() => [document.documentElement, ...document.querySelectorAll(
        '.sw-app, .sw-card, .sw-scroll, .sw-charts .sw-sentence, .sw-notices, .sw-top')]
        .filter(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)
        .map(e => e.className || e.tagName)"""
    assert page.evaluate(overflowing) == []
    page.get_by_role("button", name="Calibration report").click()
    report = page.frame_locator("dialog iframe")
    expect(report.locator("h1")).to_have_text("The saved report")
    report.get_by_role("link").click()
    expect(report.locator("#end")).to_be_in_viewport()


def test_the_keyboard_alone_adds_tunes_and_finds(page):
    add = page.get_by_role("button", name="Add at step")
    add.press("Enter")
    expect(page.locator(".sw-marks")).to_have_text("bot_influx")
    expect(add).to_be_focused()
    for _ in range(2):  # the same id a second time too
        page.get_by_label("Find an account").fill(f"{MARKUP}7")
        page.keyboard.press("Enter")
        page.get_by_label("Close", exact=True).press("Enter")
        expect(page.locator(".sw-account")).to_be_hidden()
    page.get_by_role("tab", name="Rule").press("Enter")
    beta = page.get_by_label("beta slider")
    beta.fill("1")
    for _ in range(12):
        beta.press("ArrowRight")
    expect(page.locator(".sw-list")).to_contain_text("beta 1.12")
    page.get_by_label("Zoom in").press("Enter")
    network = page.get_by_label("The network")
    network.focus()
    before = network.screenshot()
    network.press("ArrowLeft")
    assert network.screenshot() != before


@pytest.mark.slow
def test_in_a_narrow_window_the_sentence_is_whole_and_a_refusal_is_in_sight(page):
    page.get_by_role("button", name="Add at step").click()
    expect(page.locator(".sw-marks")).to_have_text("bot_influx")
    drive.scrub(page, 5)
    sentence = page.locator(".sw-charts .sw-sentence")
    for width in (1100, 400):
        page.set_viewport_size({"width": width, "height": 600})
        assert sentence.evaluate("e => e.scrollHeight <= e.clientHeight")
    page.get_by_label("Find an account").fill("nobody")
    page.keyboard.press("Enter")
    page.get_by_label("Flip rate").scroll_into_view_if_needed()
    expect(page.locator(".sw-toast")).to_be_in_viewport(ratio=1)


@pytest.mark.slow
def test_the_run_goes_on_after_a_reply_is_lost_with_the_connection(page):
    step = page.get_by_label("Step", exact=True)
    step.evaluate("button => { button.click(); solara.debug.dropConnection(); }")
    drive.at_step(page, 1)
    step.click()
    drive.at_step(page, 2)


SLOW_PLUGIN = """
import time, swaysim

class Dawdle(swaysim.Intervention):
    kind: str = "dawdle"

    def act(self, course):
        time.sleep(600)
"""


@pytest.mark.slow
def test_ctrl_c_stops_the_server_in_the_middle_of_a_step(context, folder, capfd):
    (folder / "slow.py").write_text(SLOW_PLUGIN)
    slow = "interventions=[{kind='dawdle', start=1}]"
    with drive.server(folder / "plain.toml", "--plugin", folder / "slow.py", "--set", slow) as app:
        page = drive.open_tab(context, app.url)
        page.get_by_label("Timeline").fill("2")
        page.wait_for_selector(".sw-busy", state="attached")
    page.close()
    assert app.returncode == 0
    said = capfd.readouterr().err
    assert "Traceback" not in said and "Warning" not in said


@pytest.mark.slow
def test_the_model_steps_and_resets_in_stock_solaraviz(context, folder):
    with drive.server(folder / "plain.toml", "--mesa") as app:
        page = drive.open_tab(context, app.url, ready=".sw-legend b")
        model = swaysim.model(folder / "plain.toml")
        negatives = page.locator(".sw-legend b").first
        first = str((model.spins < 0).sum())
        for _ in range(2):
            model.step()
            page.get_by_role("button", name="Step").click()
            expect(negatives).to_have_text(str((model.spins < 0).sum()))
        assert negatives.inner_text() != first
        page.get_by_role("button", name="Reset").click()
        expect(negatives).to_have_text(first)
        assert page.faults == []
        page.close()
