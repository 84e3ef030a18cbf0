"""Windows, threshold, filter and anchors, against plain loops and the real data."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import swaysim
from swaysim import SwaysimError
from swaysim.calibration.importing import log as importing
from swaysim.calibration.importing.threshold import tie_graph, window_graphs
from swaysim.calibration.importing.windows import cut_windows
from swaysim.data import import_log, info, read_log

ANCHORS = {"L": "left", "R": "right"}
LOOSE = {"window": 1, "step": 1, "min_weight": 1, "min_windows": 1}


@pytest.fixture
def log():
    """a and b follow an anchor each for three steps. c comes once, and d retweets only itself."""
    rows = [(fan, star, time) for time in range(3) for fan, star in ("aL", "aL", "bR", "bR", "Rb")]
    return pd.DataFrame([*rows, ("c", "a", 1), ("d", "d", 2)], columns=["source", "target", "time"])


EVENT = st.tuples(
    st.integers(0, 5), st.integers(0, 5), st.integers(0, 14), st.sampled_from([1, 1, 0.5, 3])
)


@given(
    st.lists(EVENT, max_size=80),
    st.integers(1, 6),
    st.integers(1, 5),
    st.sampled_from(["median", 1, 2]),
    st.booleans(),
)
def test_windows_match_a_plain_loop(events, width, step, min_weight, weighted):
    events = [(0, 1, 14, 1), (2, 3, 0, 1), (4, 5, 1, 1), *events]
    frame = pd.DataFrame(events, columns=["source", "target", "time", "weight"])
    windows = cut_windows(read_log(frame.iloc[:, : 3 + weighted], times="numbers"), width, step)
    graphs, _ = window_graphs(windows, min_weight)
    assert windows.timeline.starts.tolist() == list(range(0, 16 - width, step))
    inside = set()
    for at, start in enumerate(windows.timeline.starts):
        counts = np.zeros((6, 6))
        for row, (source, target, time, weight) in enumerate(events):
            if start <= time < start + width:
                counts[source, target] += weight if weighted else 1
                inside.add(row)
        ties = (counts + counts.T) * (1 - np.eye(6))
        if min_weight != "median":
            ties *= ties >= min_weight
        elif ties.any():
            ties *= ties > np.median(ties[ties > 0])
        assert np.array_equal(windows.counts(at).toarray(), counts)
        for graph in (graphs[at], tie_graph(windows.counts(at), min_weight)):
            assert np.array_equal(graph.toarray(), ties)
            assert np.array_equal(graph.indices, ties.nonzero()[1])
    assert windows.late + windows.between == len(events) - len(inside)


def test_a_year_gives_fifty_windows_from_midnight():
    times = ["2019-01-01 23:59", "2019-01-22", "2019-12-31 00:01"]
    windows = cut_windows(read_log(pd.DataFrame({"source": 1, "target": 2, "time": times})))
    assert (len(windows), windows.timeline.label(0), windows.late) == (50, "2019-01-01", 1)
    assert windows.events[:2].tolist() == [1, 1]


def test_decimal_steps_do_not_drift():
    frame = pd.DataFrame({"source": 1, "target": 2, "time": np.arange(30) / 10})
    assert cut_windows(read_log(frame, times="numbers"), 0.1, 0.1).events.tolist() == [1] * 30


def test_each_filter_reports_what_it_dropped(log):
    dataset = import_log(log, ANCHORS, **LOOSE | {"min_windows": 2})
    assert dict(zip(dataset.users, dataset.spins[1], strict=True)) == {
        "L": -1,
        "R": 1,
        "a": -1,
        "b": 1,
    }
    dropped = dataset.provenance["dropped"]
    assert (dropped["accounts_without_tie"], dropped["accounts_in_few_windows"]) == (1, 1)
    assert dropped["self_retweets"] == 1
    accounts, counts = (
        [*dataset.users, *dataset.retweets.others],
        dataset.retweets.window(1).todok(),
    )
    stored = {
        accounts[source] + accounts[target]: count for (source, target), count in counts.items()
    }
    assert stored == Counter(["aL", "aL", "bR", "bR", "Rb", "ca"])
    assert import_log(log, ANCHORS, **LOOSE | {"min_weight": 2}).provenance["dropped"]["ties"] == 1


def test_directed_exposure_keeps_the_opinions(log):
    both, one = (import_log(log, ANCHORS, **LOOSE, directed=flag) for flag in (False, True))
    assert np.array_equal(both.x, one.x, equal_nan=True)
    assert both.network[0].toarray()[:4, :4].tolist() == [
        [0, 0, 2, 0],
        [0, 0, 0, 3],
        [2, 0, 0, 0],
        [0, 3, 0, 0],
    ]
    assert one.network[0].toarray()[:4, :4].tolist() == [
        [0, 0, 0, 0],
        [0, 0, 0, 1],
        [2, 0, 0, 0],
        [0, 2, 0, 0],
    ]


def test_the_order_of_rows_does_not_matter(log):
    assert import_log(log, ANCHORS, **LOOSE).hash == import_log(log[::-1], ANCHORS, **LOOSE).hash


@pytest.mark.parametrize(
    ("text", "positive", "left"),
    [
        ("user,stance\nL,Left \nR,right\nL,left\nc,\n", None, -1),
        ("user,view\nL,left\nR,right\n", "LEFT", 1),
        ("Our anchors;;\nSide;Note;Account\n10;;L\n9;;R\n", None, 1),
        ("@l\t\u22121\nR\t+1.0\n", None, -1),
    ],
)
def test_anchors_as_people_type_them(tmp_path, log, text, positive, left):
    (file := tmp_path / "anchors.csv").write_text(text, "utf-8")
    assert import_log(log, file, positive=positive, **LOOSE).anchors.tolist() == [
        left,
        -left,
        0,
        0,
        0,
    ]


@pytest.mark.parametrize(
    ("anchors", "options", "message"),
    [
        ({"L": "left"}, {}, "only the stance 'left'"),
        (ANCHORS | {"a": "left", "b": "right", "c": "rihgt"}, {}, "row 5: 'rihgt' is one of 3"),
        (ANCHORS | {"@l": "right"}, {}, "row 1: 'L' has the other stance on row 3"),
        ({"L": "left", "X": "right"}, {}, "No 'right' anchor"),
        (ANCHORS, {"positive": "rigt"}, "Did you mean 'right'"),
        (ANCHORS, {"min_weight": 9}, "Nothing is left.*--min-weight 1"),
        (ANCHORS, {"min_weight": "mean"}, "'median' or a number"),
        (ANCHORS, {"min_windows": 4}, "fills 3 windows"),
        (ANCHORS, {"min_windows": 0}, "from 1 up"),
        (ANCHORS, {"window": 4}, "shorter than one window"),
        (ANCHORS, {"window": "7d"}, "both have a unit"),
        (ANCHORS, {"window": "1m"}, "such as 7d"),
        (ANCHORS, {"step": 0}, "above zero"),
        (ANCHORS, {"step": 1e-6}, "past the limit"),
        (ANCHORS, {"min_wieght": 1}, "Did you mean 'min_weight'"),
        (ANCHORS, {"method": "nod2vec"}, "Did you mean 'node2vec'"),
        ([("L", "left")], {}, "path or a pandas DataFrame"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(tmp_path, log, anchors, options, message):
    with pytest.raises(SwaysimError, match=message):
        import_log(log, anchors, tmp_path / "out", **LOOSE | options)
    assert not list(tmp_path.iterdir())


def test_no_transition_is_an_error(log):
    with pytest.raises(SwaysimError, match="two windows in a row"):
        import_log(log.assign(source=log["source"] + log["time"].astype(str)), ANCHORS, **LOOSE)


def test_many_placeholder_dates_are_an_error(log):
    dated = log.assign(time=log["time"].map({0: "1970-01-01", 1: "2020-01-01", 2: "2020-01-02"}))
    with pytest.raises(SwaysimError, match=r"placeholders.*--from"):
        import_log(dated, ANCHORS)


def test_labels_with_other_names_take_the_anchors_sides(log):
    dataset = import_log(log, ANCHORS, labels={"L": 1, "a": 1, "b": 0, "c": 0}, **LOOSE)
    assert info(dataset).steps["label_agreement"].tolist() == pytest.approx([1, 2 / 3, 1])


def test_the_resume_folder_outlives_an_interruption_only(tmp_path, monkeypatch, log):
    real, found = importing.read_opinions, []

    def interrupted_once(*arguments, resume, **options):
        found.append(resume.exists())
        if len(found) == 1:
            resume.mkdir()
            raise KeyboardInterrupt
        return real(*arguments, **options)

    monkeypatch.setattr(importing, "read_opinions", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        import_log(log, ANCHORS, tmp_path / "out", **LOOSE)
    import_log(log, ANCHORS, tmp_path / "out", **LOOSE)
    assert found == [False, True]
    assert [file.name for file in tmp_path.iterdir()] == ["out"]


def test_a_synthetic_log_stays_labelled(tmp_path, cli):
    made = swaysim.synth("climate", users=300, steps=6, out=tmp_path / "made")
    files = tmp_path / "made/log.csv", "--anchors", tmp_path / "made/anchors.csv"
    code, output = cli("import", "log", *files, "--min-weight", 2, "--out", tmp_path / "é 'x'")
    assert code == 0
    assert "Synthetic dataset" in output
    assert output.startswith(cli("info", tmp_path / "é 'x'")[1])
    from_frame = import_log(made.log, made.anchors, min_weight=2)
    assert from_frame.synthetic
    assert from_frame.hash == swaysim.load_dataset(tmp_path / "é 'x'").hash


def test_the_command_refuses_in_one_message(tmp_path, cli):
    (tmp_path / "notes.txt").write_text("mine")
    for arguments, message in (
        (["--out", tmp_path / "out"], "swaysim anchors"),
        (["--anchors", "none.csv", "--out", tmp_path / "out"], "no anchors file at 'none.csv'"),
        (["--anchors", "none.csv", "--out", tmp_path], "did not write"),
        (["--anchors", "none.csv", "--walks", 0, "--out", tmp_path / "out"], "walks must be"),
    ):
        code, output = cli("import", "log", "log.csv", *arguments)
        assert code == 1
        assert message in output


def test_a_hub_keeps_every_tie():
    fans = np.arange(2, 30_000)
    log = pd.DataFrame({"source": fans, "target": np.where(fans < 50, 1, 0), "time": 0})
    dataset = import_log(log, {0: "left", 1: "right"}, **LOOSE)
    assert np.diff(dataset.network[0].indptr)[:2].tolist() == [29_950, 48]
    assert np.array_equal(dataset.spins[0, 2:], np.where(fans < 50, 1, -1))


def test_a_summary_prints_without_pandas_scipy_or_numba(tmp_path, log):
    import_log(log, ANCHORS, tmp_path / "out", **LOOSE)
    code = (
        "import sys; from swaysim.data import info; print(info(sys.argv[1]));"
        "sys.exit(bool({'pandas', 'scipy', 'numba'} & sys.modules.keys()))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "out"], text=True)
    assert printed.splitlines()[-1].split()[:7] == ["2", "2", "6", "4", "2", "+0.000", "0.0%"]


def test_importing_the_public_module_is_light():
    code = "import sys, swaysim.data; sys.exit(bool({'numpy', 'pandas'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("window", "min_weight"), [("21d", 2), ("7d", 1)])
def test_conover_windows_match_the_expected_ones(real_data, window, min_weight):
    folder = real_data / "conover-2010"
    expected = json.loads((folder / "expected.json").read_text())
    files = folder / "retweets.csv", folder / "anchors.csv"
    dataset = import_log(*files, window=window, min_weight=min_weight, min_windows=1)
    found = []
    for step, counted in enumerate(dataset.provenance["windows"]):
        graph = dataset.network[step]
        tied, parts = np.diff(graph.indptr) > 0, connected_components(graph)[1]
        reached = tied & np.isin(parts, parts[dataset.anchors != 0])
        found.append(
            {
                "start": dataset.timeline.label(step),
                "events": counted["events"],
                "median_weight": counted["median_weight"],
                "users": tied.sum(),
                "edges": graph.nnz // 2,
                "total_weight": graph.sum() / 2,
                "users_connected_to_an_anchor": reached.sum(),
            }
        )
    assert found == expected[f"window {window}, step 7d, min-weight {min_weight}"]


def test_conover_signs_agree_with_the_labels(real_data):
    folder = real_data / "conover-2010"
    options = {"window": "7d", "min_weight": 1, "min_windows": 1}
    dataset = import_log(
        folder / "rt-pol.txt", folder / "anchors.csv", source=2, target=1, **options
    )
    assert (
        dataset.hash == import_log(folder / "retweets.csv", folder / "anchors.csv", **options).hash
    )
    labels = pd.read_csv(folder / "labels.csv", dtype=str).set_index("user")["stance"]
    truth, agrees = np.where(labels[dataset.users] == "right", 1, -1), []
    for step in range(dataset.n_steps):
        parts = connected_components(dataset.network[step])[1]
        reached = np.isin(parts, parts[dataset.anchors != 0]) & (dataset.anchors == 0)
        agrees.extend(dataset.spins[step, reached] == truth[reached])
    assert np.mean(agrees) >= 0.955


def test_the_papers_defaults_on_a_small_log_name_the_flags(real_data):
    folder = real_data / "conover-2010"
    text = str(info(import_log(folder / "retweets.csv", folder / "anchors.csv")))
    assert "nearly everything" in text
    assert "--min-weight 1 --min-windows 1" in text
    assert "positive is 'right'" in text


def test_anchors_that_do_not_separate_are_reported_first(real_data):
    log = read_log(real_data / "collegemsg/CollegeMsg.txt")
    busiest = log.users[np.argsort(-log.counts().sum(axis=0))[:40]]
    dataset = import_log(log, {user: at % 2 for at, user in enumerate(busiest)})
    assert len(log) == 59_835
    assert str(info(dataset)).startswith("Warning: The anchors do not separate")


def test_the_real_log_with_the_author_first_is_refused(real_data):
    with pytest.raises(SwaysimError, match=r"author first.*--source 2 --target 1"):
        read_log(real_data / "conover-2010" / "rt-pol.txt")


def test_a_log_without_a_header_is_refused_if_the_author_seems_to_come_first(tmp_path):
    made = swaysim.synth("climate", users=300, steps=6)
    source, target, time = made.log.columns[:3]
    made.log[[source, target, time]].to_csv(right := tmp_path / "a", header=False, index=False)
    made.log[[target, source, time]].to_csv(wrong := tmp_path / "b", header=False, index=False)
    for log in (wrong, pd.read_csv(wrong, header=None), [made.log, wrong]):
        with pytest.raises(SwaysimError, match=r"author first.*--source 2 --target 1"):
            import_log(log, made.anchors, min_weight=1)
    expected = import_log(made.log, made.anchors, min_weight=1).hash
    assert import_log(right, made.anchors, min_weight=1).hash == expected
    assert import_log(wrong, made.anchors, min_weight=1, source=2, target=1).hash == expected


def test_a_header_does_not_hide_that_the_source_is_the_author():
    made = swaysim.synth("climate", users=300, steps=6)
    wrong = made.log.set_axis(["Target", "Source", "time"], axis=1)
    for log in (wrong, [made.log, wrong]):
        with pytest.raises(SwaysimError, match=r"author first.*--source Target --target Source"):
            swaysim.suggest_anchors(log)
    assert len(read_log(wrong.rename(columns={"Source": "retweeter"}))) == len(wrong)


@pytest.mark.parametrize("names", [range(3), ["source", "target", "time"]])
def test_anchors_who_only_retweet_tell_of_swapped_columns(names):
    def log(fans):
        rows = [(star, f"{star}{at}", 0) for at in range(40) for star in "LR"]
        return pd.DataFrame(rows + [(f"a{at}", "hub", 0) for at in range(fans)], columns=names)

    with pytest.raises(SwaysimError, match=r"anchors retweet 80 times.*--source"):
        import_log(log(60), ANCHORS, **LOOSE)
    assert import_log(log(60), ANCHORS, **LOOSE, source=1, target=2).n_users == 143
    assert import_log(log(99), ANCHORS, **LOOSE).n_users == 182  # the hub shows the direction


@pytest.mark.parametrize("min_weight", [0.9, "median"])
def test_rounding_does_not_carry_a_tie_across_the_threshold(min_weight):
    rows = [("a", "b", 0.7), ("b", "a", 0.2), ("c", "d", 0.1), ("d", "c", 0.2)]
    rows += [("e", other, 0.3) for other in "fgh"]
    log = read_log(pd.DataFrame(rows, columns=["source", "target", "weight"]), times="none")
    assert tie_graph(log.counts(), min_weight).data[::2] == pytest.approx([0.9])
