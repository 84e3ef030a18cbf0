import subprocess
import sys
from dataclasses import replace
from queue import Queue
from threading import Event
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from scipy.sparse import csr_array

import swaysim
from swaysim.abm.data.network import Network
from swaysim.scenarios.live.session import LiveSession
from swaysim.viz.live.address import OwnPagesOnly, announce, listen, url_of
from swaysim.viz.live.downloads import download
from swaysim.viz.live.widget import LiveWidget, answer
from swaysim.watching import live, live_widget

SMALL = {"dataset": {"preset": "climate", "users": 1500, "steps": 12}, "replicates": 16}
GRAPH = {"dataset": {"graph": "cycle", "n": 30}, "rule": "voter", "replicates": 1}


def wired(widget):
    """A function that sends a request as the page would, and the list of what the widget sent."""
    sent = []
    widget.send = lambda content, buffers=(): sent.append((content, buffers))

    def ask(**request):
        widget._handle_custom_msg({"from": "page", "known": 0, **request}, [])
        return msgspec.json.decode(sent[-1][1][0])

    return ask, sent


def test_a_reply_holds_only_what_the_page_lacks():
    ask, _ = wired(live_widget(SMALL))
    first = ask(step=0)
    assert {"map", "constants", "setup"} <= first.keys()
    assert first["bands"]["flip_rate"] == [[[None, None, None]]]
    later = ask(step=1, version=first["version"], known=1)
    assert not {"map", "constants", "setup"} & later.keys()
    assert [len(rows) for rows in later["bands"]["magnetization"]] == [1]
    tune = {"do": "tune", "name": "beta", "text": "0"}
    changed = ask(version=first["version"], known=2, action=tune)
    assert [len(rows) for rows in changed["bands"]["magnetization"]] == [2, 2]
    assert changed["setup"]["interventions"][0]["keys"] == "beta 0.0"


@pytest.mark.parametrize("view", ["arm", "baseline", "difference", "data"])
def test_a_single_graph_shows_in_every_view(view):
    ask, _ = wired(live_widget(GRAPH))
    reply = ask(step=1, view=view, account=3, accountKnown=0)
    counts = reply["frame"]["counts"]
    assert counts["negative"] + counts["positive"] + counts["unchanged"] == 30
    assert len(reply["account"]["arms"][0]) == 2
    report = ask(action={"do": "download", "name": "report.html"})
    assert "no change to calibrate on" in report["error"]["text"]


ODD = {
    "one camp": lambda d: replace(d, x=abs(d.x), anchors=abs(d.anchors)),
    "nobody flips": lambda d: replace(d, x=d.x * 0 + d.starting_x()),
    "no ties": lambda d: replace(d, network=Network.of([csr_array((1500, 1500))] * 12)),
    "an empty step": lambda d: replace(d, x=np.where(np.c_[:12] == 2, np.nan, d.x)),
    "tiny opinions": lambda d: replace(d, x=d.x * 1e-60),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD)
def test_odd_data_is_drawn(name):
    dataset = ODD[name](LiveSession(SMALL).scene.dataset)
    bots = {"kind": "bot_influx", "start": 1, "count": 5, "spin": -1}
    rule = {"model": "M1", "h": 0, "beta": 2}
    session = LiveSession(SMALL | {"dataset": dataset, "rule": rule, "interventions": [bots]})
    session.seek(2)
    session.scene.make("potential")
    message, buffers = answer(session, {})
    counts, present = message["frame"]["counts"], len(dataset.active(2))
    assert counts["negative"] + counts["positive"] == present
    assert sum(message["frame"]["histograms"][1]) == pytest.approx(min(present, 1))
    assert len(buffers["bots"]) == 16 * counts["bots"]  # and none is drawn as removed


def test_the_first_frame_does_not_wait_for_the_potential(monkeypatch):
    fitted = Event()
    monkeypatch.setattr(
        "swaysim.scenarios.live.scene.effective_potential", lambda _: fitted.wait(60) and "late"
    )
    session = LiveSession(SMALL)
    first, _ = answer(session, {})
    assert ("frame" in first, "potential" in first) == (True, False)
    fitted.set()
    session.scene.make("potential")
    assert answer(session, {"version": first["version"], "known": 1})[0]["potential"] == "late"


def test_a_browser_that_returns_only_when_closed_does_not_hold_up_the_server(monkeypatch, capsys):
    opened, closed = Queue(), Event()
    monkeypatch.setattr("webbrowser.open", lambda url: (opened.put(url), closed.wait(60)))
    with listen(port=0) as listener:
        announce(listener, browser=True)
    assert opened.get(timeout=60) in capsys.readouterr().out
    closed.set()


def test_widgets_on_one_session_follow_each_other_and_python():
    session = LiveSession(SMALL)
    one, other = live_widget(session, ["timeline"]), live_widget(session, ["network"])
    (ask, to_one), (_, to_other) = wired(one), wired(other)
    ask(step=1)
    assert (len(to_one), to_other) == (1, [({"changed": True}, ())])
    other.close()
    session.add("shock", share=0.5)
    assert (to_one[-1][0], len(to_other)) == ({"changed": True}, 1)
    with pytest.raises(swaysim.SwaysimError, match="Did you mean 'charts'"):
        live_widget(session, ["chart"])


def test_an_unexpected_fault_is_answered(monkeypatch):
    widget = live_widget(SMALL)
    ask, _ = wired(widget)
    monkeypatch.setattr(widget.session, "seek", lambda *_: 1 / 0)
    assert ask(step=1) == {"error": {"text": "ZeroDivisionError: division by zero"}}


def test_in_a_notebook_live_returns_the_widget(monkeypatch):
    shell = SimpleNamespace(kernel=None)
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    monkeypatch.setattr("swaysim.watching.live_widget", lambda scenario: scenario.replicates)
    assert live(SMALL) == 16


def test_each_rendering_of_the_component_has_its_own_run():
    import solara
    import solara.server.settings

    from swaysim.viz.live.components import LiveApp

    element = LiveApp(SMALL)
    tabs = [solara.render(element, handle_error=False) for _ in range(2)]
    one, other = (box.children[0].children[0] for box, _ in tabs)
    assert isinstance(one, LiveWidget)
    assert one.session is not other.session
    assert not solara.server.settings.telemetry.mixpanel_enable
    for _, context in tabs:
        context.close()
    assert one.session.watchers == []


def test_a_users_arm_name_is_no_formula_in_a_download():
    arm = {"name": "=1+1", "interventions": [{"kind": "shock", "start": 0, "share": 0.1}]}
    session = LiveSession(SMALL | {"arms": [arm]})
    assert ",'=1+1,baseline" in download(session, "effects.csv")
    assert "\n'=1+1,0,0," in download(session, "trajectories.csv")


@pytest.mark.slow
def test_with_no_saved_report_the_dataset_is_calibrated():
    session = LiveSession(SMALL)
    assert "Which rule predicts best" in download(session, "report.html")


def test_it_listens_on_loopback_and_names_a_taken_port(cli):
    with listen(port=0) as listener:
        host, port = listener.getsockname()
        assert (host, url_of(listener)) == ("127.0.0.1", f"http://127.0.0.1:{port}/")
        code, output = cli("live", "--port", port, "--no-browser")
    assert code == 1
    assert f"Cannot listen on 127.0.0.1, port {port}" in output


def test_a_bad_scenario_is_refused_before_solara_loads():
    code = "from swaysim.cli import main; import atexit, sys; "
    code += "atexit.register(lambda: print({'solara', 'numba', 'mesa'} & set(sys.modules))); main()"

    done = subprocess.run(
        [sys.executable, "-c", code, "live", "dmeo"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "set()\n")
    assert "Did you mean 'demo'?" in done.stderr


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("host", "origin", "allowed"),
    [
        ("127.0.0.1:8765", None, True),
        ("localhost:9000", "http://localhost:9000", True),  # as through an SSH tunnel
        ("127.0.0.1:8765", "https://site.invalid", False),
        ("127.0.0.1:8765", "http://127.0.0.1:3000", False),
        ("127.0.0.1:8765", "null", False),
        ("site.invalid:8765", "http://site.invalid:8765", False),
    ],
)
def test_only_its_own_pages_are_answered(kind, host, origin, allowed):
    """The headers go to the middleware directly: nothing is sent anywhere."""
    reached, sent = [], []

    async def application(*_):
        reached.append(True)

    async def send(message):
        sent.append(message)

    headers = [(b"host", host.encode()), *([(b"origin", origin.encode())] if origin else [])]
    with listen(port=0) as listener:
        call = OwnPagesOnly(application, listener)({"type": kind, "headers": headers}, None, send)
    with pytest.raises(StopIteration):
        call.send(None)  # it never waits, so it needs no event loop
    assert (bool(reached), bool(sent)) == (allowed, not allowed)
