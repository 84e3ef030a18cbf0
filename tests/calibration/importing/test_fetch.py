"""`fetch`, against a server of our own on this machine."""

import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from swaysim import SwaysimError
from swaysim.calibration.importing import fetch as fetching

LOG = pd.DataFrame({"retweeter": [1, 3, 3], "author": [0, 2, 0], "time": [1284436821] * 3})
LABELS = pd.DataFrame({"user": range(4), "stance": ["left", "left", "right", "right"]})


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Serve a log and labels in the source's format, and give the address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def put(log, labels):
        rows = (
            f"{of}\t{by}\tretweet\t0\t{time}" + "\t#tag" * (by % 3)
            for by, of, time in log.to_numpy().tolist()
        )
        nodes = labels.to_csv(sep="\t", header=False, index=False)
        for name, text in (("edges", "\n".join(rows)), ("nodes", nodes)):
            (folder / f"retweet.{name}.gz").write_bytes(gzip.compress(text.encode(), 1))
        return f"http://127.0.0.1:{server.server_port}"

    yield put
    server.shutdown()
    server.server_close()


def test_writes_a_log_and_anchors_and_prints_the_credit(serve, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(fetching, "SHA256", fetching.content_hash(LOG, LABELS))
    monkeypatch.setattr(fetching, "ANCHORS_A_SIDE", 1)
    code, output = cli(
        "fetch", "conover-2010", "--url", serve(LOG, LABELS), "--out", tmp_path / "out"
    )
    assert (code, "CC BY-SA 3.0" in output) == (0, True)
    assert pd.read_csv(tmp_path / "out/log.csv").equals(LOG)
    assert (tmp_path / "out/anchors.csv").read_text() == "user,stance\n0,left\n2,right\n"


def test_nothing_is_written_if_the_download_is_wrong(serve, tmp_path):
    url, out = serve(LOG, LABELS), tmp_path / "out"
    with pytest.raises(SwaysimError, match="SHA-256"):
        fetching.fetch(out=out, url=url)
    with pytest.raises(SwaysimError, match="404"):
        fetching.fetch(out=out, url=f"{url}/elsewhere")
    with pytest.raises(SwaysimError, match="Did you mean 'conover-2010'"):
        fetching.fetch("conover", out, url=url)
    file = tmp_path / "served/retweet.edges.gz"
    file.write_bytes(file.read_bytes()[:-10])
    with pytest.raises(SwaysimError, match="Could not download"):
        fetching.fetch(out=out, url=url)
    assert not out.exists()


def test_the_real_rows_pass_the_hash_and_give_the_known_anchors(serve, tmp_path, real_data):
    log, labels, anchors = (
        pd.read_csv(real_data / f"conover-2010/{name}.csv")
        for name in ("retweets", "labels", "anchors")
    )
    fetched = fetching.fetch(out=tmp_path / "out", url=serve(log[::-1], labels))
    assert len(pd.read_csv(fetched.log).merge(log.drop_duplicates())) == len(log)
    assert len(pd.read_csv(fetched.anchors).merge(anchors)) == 50
