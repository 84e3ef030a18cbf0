"""Panels, their edges, and the way back out through `export`."""

import json
import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaysim
from swaysim import SwaysimError
from swaysim.data import export, import_panel, info

NAN = np.nan
LIKERT = [1, 2, 3, 4, 5, 6, 7] * 9


def panel(values=(-1, 1, 0.5), times=None, users="a"):
    times = range(len(values)) if times is None else times
    return pd.DataFrame({"user": users, "time": times, "x": values})


def edges(*rows):
    return pd.DataFrame(rows, columns=["source", "target", "time", "weight"][: len(rows[0])])


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([-30, 0, 0.25], {}, [-30, 0, 0.25]),
        ([0, 1, NAN], {}, [-1, 1, NAN]),
        ([1, 2, 2], {"positive": 1}, [1, -1, -1]),
        (["+", "-", ""], {}, [1, -1, NAN]),
        ([True, False, True], {}, [1, -1, 1]),
        ([1, 4, 7], {"neutral": "4"}, [-3, 0, 3]),
        ([1, 7, 7], {"neutral": 4}, [-3, 3, 3]),
        (["Yes", " no", "n/a"], {}, [1, -1, NAN]),
        (["pro", "anti", "unsure"], {"neutral": "Unsure", "positive": "anti"}, [-1, 1, 0]),
        (["\u22121,5", "(2)", "0,25"], {}, [-1.5, -2, 0.25]),
    ],
)
def test_opinions_become_x(values, options, expected):
    np.testing.assert_array_equal(import_panel(panel(values), **options).x[:, 0], expected)


@pytest.mark.parametrize(
    ("times", "labels"),
    [
        ([1990, 1992, 1996], ["1990", "1992", "1994", "1996"]),
        ([0.1, 0.2, 0.4], ["0.1", "0.2", "0.3", "0.4"]),
        (["2020-01-31", "2020-02-29", "2020-04-30"], [f"2020-0{month}-01" for month in "1234"]),
        ([2020, 2020.083, 2020.25], ["2020", "2020.083333333", "2020.166666667", "2020.25"]),
        (
            ["2021-01-01", "2021-01-31", "2021-04-01"],
            ["2021-01-01", "2021-01-31", "2021-03-02", "2021-04-01"],
        ),
        ([201911, 201912, 202002], ["2019-11-01", "2019-12-01", "2020-01-01", "2020-02-01"]),
        (["W1", "W2", "W4"], [*"1234"]),
        (["Wave 9", "wave 10", "Wave 12"], ["9", "10", "11", "12"]),
        (["Nov-19", "Dec-19", "Feb-20"], ["2019-11-01", "2019-12-01", "2020-01-01", "2020-02-01"]),
        (["2020M1", "2020m02", "Apr 2020"], [f"2020-0{month}-01" for month in "1234"]),
        (["Q1 2020", "2020-Q2", "Q4/2020"], [f"2020-{month:02}-01" for month in (1, 4, 7, 10)]),
        (
            ["2020-W52", "2020-W53", "2021W2"],
            ["2020-12-21", "2020-12-28", "2021-01-04", "2021-01-11"],
        ),
        (["2020,5", "2021", "2022"], ["2020.5", "2021", "2021.5", "2022"]),
        (["2020Q1", "2020Q2", "2020Q4"], ["2020-01-01", "2020-04-01", "2020-07-01", "2020-10-01"]),
        (
            ["2020-01-01", "2020-04-01", "2020-10-01"],
            ["2020-01-01", "2020-04-01", "2020-07-01", "2020-10-01"],
        ),
        (
            ["2020-01-01", "2020-01-29", "2020-03-25"],
            ["2020-01-01", "2020-01-29", "2020-02-26", "2020-03-25"],
        ),
        (["2001-01-01", "2002-01-01", "2004-01-01"], [f"200{year}-01-01" for year in "1234"]),
        (
            ["6 Jan 2020", "13 Jan 2020", "27 Jan 2020"],
            [f"2020-01-{day:02}" for day in (6, 13, 20, 27)],
        ),
        (
            pd.to_datetime(["2020-03-23", "2020-03-30", "2020-04-13"]).tz_localize("Europe/Rome"),
            [f"2020-{day}" for day in ("03-23", "03-30", "04-06", "04-13")],
        ),
    ],
)
def test_a_missing_period_is_an_empty_step(times, labels):
    dataset = import_panel(panel(times=times))
    assert [dataset.timeline.label(step) for step in range(dataset.n_steps)] == labels
    np.testing.assert_array_equal(dataset.x[:, 0], [-1, 1, NAN, 0.5])
    assert labels[2] in dataset.warnings[0]


def test_numbered_steps_are_never_bridged():
    assert import_panel(panel(times=[0, 2, 4]).rename(columns={"time": "step"})).n_steps == 5


def test_edges_follow_the_labels_of_the_waves():
    dataset = import_panel(panel(times=["W1", "W2", "W3"]), edges(("a", "b", "W2")))
    assert [dataset.network[step].nnz for step in range(3)] == [0, 2, 0]


def test_edges_without_rows_are_pointed_out():
    assert "has no ties" in import_panel(panel(), edges(("a", "b"))[:0]).warnings[0]


def test_repeated_rows_count_once_and_a_stray_year_is_left_out():
    rows = pd.concat([panel(times=[2001, 2002, 2003])] * 2 + [panel([1], [2099])])
    dataset = import_panel(rows)
    assert dataset.x[:, 0].tolist() == [-1, 1, 0.5]
    assert dataset.provenance["dropped"]["rows"] == {"unusable": 1, "repeated": 3}
    assert "row 7: the time '2099' is far" in dataset.warnings[0]


def test_edges_are_summed_and_made_symmetric():
    people = panel([1, -1, 2, -2], [1, 1, 2, 2], [*"abab"])
    ties = edges(("a", "b", 1, 2), ("b", "a", 1, 0.5), ("a", "a", 1, 9), ("a", "b", 7, 1))
    dataset = import_panel(people, ties)
    assert dataset.network[0].toarray().tolist() == [[0, 2.5], [2.5, 0]]
    assert dataset.network[1].nnz == 0
    assert "7 on row 4" in dataset.warnings[0]
    assert import_panel(people, ties, directed=True).network[0].toarray().tolist() == [
        [0, 2],
        [0.5, 0],
    ]
    renamed = ties.rename(columns={"time": "when"})
    assert import_panel(people, renamed, edge_time="when").hash == dataset.hash
    assert "--edge-time" in import_panel(people, renamed).warnings[0]


@pytest.mark.parametrize(
    "text", ["Source;Target;Type;Weight\na;b;Undirected;2,5\n", "% sym\na b 2.5\n"]
)
def test_ties_without_times_hold_at_every_step(tmp_path, text):
    (file := tmp_path / "edges").write_text(text)
    dataset = import_panel(panel(), file)
    assert [dataset.network[step][1, 0] for step in range(3)] == [2.5] * 3
    assert "no row in the panel: 'b'" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (panel([1, 4, 7]), {}, "from 1 to 7.*--neutral"),
        (panel([1, 1, 1]), {}, "--neutral"),
        (panel(), {"neutral": "nan"}, "must be a number"),
        (panel(), {"positive": 1}, "two opinions"),
        (panel(["a", "a", "b", "b", "c"]), {}, "row 5: 'c' is one of 3"),
        (panel([1, -1, np.inf, 1e300]), {}, "row 3: the opinion 'inf'"),
        (panel([NAN, NAN]), {}, "no opinions"),
        (panel([]), {}, "no opinions"),
        (panel(times=[0, 1, 0]), {}, "row 1: user 'a' at '0' has another opinion on row 3"),
        (panel(times=["2020-01-01", "2020-01-02 10:17", "2020-03-01"]), {}, "no regular grid"),
        (panel(times=[0, 1, 1e300]), {}, "no regular grid"),
        (panel(times=["first", "second", "third"]), {}, "not a plain number"),
        (panel(times=["pre", "mid", "post"]), {}, "number the waves"),
        (panel(), {"edges": edges(("a", "b", "2020-01-01"))}, "both as dates"),
        (panel(times=["2020-01-15", "2020-04-20", "2020-11-03"]), {}, "not evenly spaced"),
        (panel().rename(columns={"user": "who"}).assign(id=[7, 8, 9]), {}, "'id'.*--user"),
        (panel(times=pd.cut([1, 2, 3], 3)), {}, "number the waves"),
        (panel([1, -1] * 5001), {}, "10,002 steps is past the limit"),
        (panel(times=["pre1", "pre2", "post1"]), {}, "no clear order"),
        (panel(times=["Jan-20", "Jan-21", "Jan-22"]), {}, "do not tell their year"),
        (panel(times=["Jan-60", "Jul-65", "Jan-70"]), {}, "do not tell their year"),
        (panel(), {"edges": edges(("x", "y"))}, "Nobody in the edges table"),
        (panel(), {"edges": edges(("a", "b", 1999))}, "outside the panel's steps"),
        (panel(), {"edges": edges(("a", "b", 0, -1))}, "the weight '-1'"),
        (panel(), {"edges": edges(("a", "b", 0, 1e12), ("b", "a", 0, 1e12))}, "summed weight"),
        (panel([*LIKERT, -9, -8]), {}, "from 1 to 7, apart from '-9', '-8'"),
        (panel([*LIKERT, -1]), {}, "apart from '-1'"),
        (panel([*LIKERT, 99]), {"neutral": 4}, "apart from '99'"),
        (panel([0, 1] * 30 + [-9]), {}, "from 0 to 1, apart from '-9'"),
        (panel([*LIKERT, *[-9] * 70]), {}, "from 1 to 7, apart from '-9'"),
        (panel([*LIKERT, 8, 9]), {"neutral": 4}, "from 1 to 7, apart from '8', '9'"),
        (panel([*range(-1, 11)] * 5), {}, "from 0 to 10, apart from '-1'"),
        (panel([*range(-2, 11)] * 5), {"neutral": 5}, "from 0 to 10, apart from '-2', '-1'"),
        (panel([0, 15, 50, 85, 100, -9] * 9), {}, "from 0 to 100, apart from '-9'"),
        (panel([1.5, 2.25, 6.5, -99] * 15), {}, "from 1.5 to 6.5, apart from '-99'"),
        (panel([*range(2, 9)] * 9), {"neutral": 4}, "'8'.*subtract 4 .* --neutral 0"),
        (panel([*range(1, 10), -9] * 6), {"neutral": 5}, "apart from '-9'"),
        (panel([*range(1, 11), -1] * 6), {"neutral": 5}, "apart from '-1'"),
        (panel([*range(-2, 6)] * 9), {}, "--neutral, even if it is 0"),
        (panel(range(1, 60)), {"neutral": 4}, "count its rows"),
        (panel().assign(opinion=1), {}, "'x', 'opinion'. Choose one with --opinion"),
        (panel().assign(wave=1), {}, "'time', 'wave'. Choose one with --time"),
        (panel(), {"edges": pd.DataFrame([["a", "b", 2]])}, "--edge-time 3 or --weight 3"),
        (panel(), {"edges": pd.DataFrame(np.eye(4))}, "adjacency matrix"),
        (panel(), {"anchors": {"a": "left"}}, "must be '-1', '1'"),
    ],
)
def test_bad_panels_name_the_cause(table, options, message):
    with pytest.raises(SwaysimError, match=message):
        import_panel(table, **options)


@pytest.mark.parametrize(
    ("values", "neutral"),
    [
        ([-2, -1, 1, 2, 2], None),
        ([1, 3, 5, 7, 9], 5),
        ([0, 50, 90, 99], 50),
        ([1, 2, -9], 0),
        ([-3, -2, -1, 0, 1], None),
        ([-1, 0, 1, 2], None),
        ([*range(-3, 4)], 0.5),
        ([*range(1, 11)], 5),
        ([-1, -0.9, 0.5, 0.8], None),
        ([-1, 0, 1, 2, 3], None),
        ([*range(2, 10)], 5),
        ([*range(7), 8], 5),
        ([0, 30, 50, 60, 99], 50),
        ([-4, -2, -1, 0, 1, 2, 3], None),
        ([-3, -1.5, -0.5, 0.25, 1], None),
    ],
)
def test_scales_with_gaps_hold_no_codes(values, neutral):
    dataset = import_panel(panel(values * 20), neutral=neutral)
    assert (dataset.x[:, 0] + (neutral or 0)).tolist() == values * 20


def test_a_neutral_outside_the_scale_is_doubted():
    assert "opposite sides" in import_panel(panel(LIKERT), neutral=40).warnings[0]


def test_a_row_id_is_no_user_and_a_count_is_a_weight():
    people = panel().rename(columns={"user": "user_id"}).assign(id=[7, 8, 9])
    dataset = import_panel(people, edges(("a", "b")).assign(count=3))
    assert (dataset.users.tolist(), dataset.network[0][0, 1]) == (["a", "b"], 3)
    assert "user 'user_id'" in info(dataset).facts["Columns"]


@pytest.mark.parametrize(("flag", "expected"), [("weight", [2, 2, 2]), ("edge_time", [0, 0, 1])])
def test_the_third_column_of_edges_is_what_the_user_says(flag, expected):
    dataset = import_panel(panel(), pd.DataFrame([["a", "b", 2]]), **{flag: 3})
    assert [dataset.network[step][0, 1] for step in range(3)] == expected


@pytest.mark.parametrize("header", ["user,1,2", "respondent,2019,2020"])
def test_a_wide_panel_is_not_taken_for_one_without_a_header(tmp_path, header):
    (file := tmp_path / "wide.csv").write_text(f"{header}\na,1,-1\nb,2,-2\nc,3,1\nd,1,2\n")
    with pytest.raises(SwaysimError, match="melt"):
        import_panel(file)


def test_one_step_is_imported_with_a_warning():
    dataset = import_panel(panel([1, -2, 3], ["2020-05-01"] * 3, [*"abc"]))
    assert str(info(dataset)).startswith("Warning: There is one step only")


ODD = [
    "=1+1",
    "'=1+1",
    "<script>",
    "@x",
    "+49 30",
    "-5",
    "007",
    "7",
    "7.0",
    "NA",
    'a,"b"',
    "#1",
    "id",
]


@given(
    st.lists(st.text("'=+-@1a,\" ;", min_size=1).map(str.strip).filter(bool), max_size=5),
    st.booleans(),
)
def test_export_and_import_give_back_the_same_dataset(tmp_path_factory, more, directed):
    users, rng = list(dict.fromkeys(ODD + more)), np.random.default_rng(len(more))
    people = panel(rng.normal(size=2 * len(users)), np.repeat([0, 1], len(users)), users * 2)
    ties = edges(*((*rng.choice(users, 2), at % 2, rng.random()) for at in range(30)))
    dataset = import_panel(
        people, ties, anchors={"=1+1": 1, "@x": -1}, directed=directed, synthetic=True
    )
    out = export(dataset, tmp_path_factory.mktemp("export"))
    back = import_panel(
        out / "opinions.csv", out / "edges.csv", anchors=out / "anchors.csv", directed=directed
    )
    assert sorted(back.users) == sorted(users)
    assert (back.hash, back.synthetic) == (dataset.hash, True)
    cells = pd.read_csv(out / "opinions.csv", dtype=str, keep_default_na=False)["user"]
    assert not cells.str.startswith(("=", "@", "+49")).any()


def test_un_ideal_points_through_the_commands(real_data, tmp_path, cli):
    folder, out = real_data / "un-ideal-points", tmp_path / "un"
    code, output = cli(
        "import", "panel", folder / "panel.csv", "--edges", folder / "edges.csv", "--out", out
    )
    assert (code, "'1964'" in output) == (0, True)
    dataset, expected = (
        swaysim.load_dataset(out),
        json.loads((folder / "expected.json").read_text()),
    )
    assert (dataset.n_users, dataset.n_steps) == (199, 74)
    steps, spins = info(out).steps, dataset.spins
    assert (steps["transitions"].sum(), steps["flips"].sum()) == (
        expected["transitions"],
        expected["flips"],
    )
    heard = sum(
        np.sum((dataset.field(at)[0] > 0) & (spins[at] * spins[at + 1] != 0)) for at in range(73)
    )
    assert heard == expected["transitions_with_neighbours"]

    assert cli("export", out, "--out", tmp_path / "csv")[0] == 0
    opinions, ties = (
        pd.read_csv(tmp_path / "csv" / name) for name in ("opinions.csv", "edges.csv")
    )
    assert (list(opinions), list(ties)) == (
        ["user", "step", "x", "spin"],
        ["step", "source", "target", "weight"],
    )
    given = pd.read_csv(folder / "panel.csv").sort_values(["year", "user"])
    assert opinions["x"].tolist() == given["x"].tolist()
    assert ties["weight"].sum() == len(pd.read_csv(folder / "edges.csv"))


def test_true_and_false_name_the_sides_of_a_boolean_column():
    dataset = import_panel(panel([True, False, None]), anchors={"a": True}, positive=False)
    np.testing.assert_array_equal(dataset.x[:, 0], [-1, 1, NAN])
    assert dataset.anchors.tolist() == [-1]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Kolkata", "US/Eastern"])
@pytest.mark.parametrize("months", [1, 3, 12])
def test_months_start_at_local_midnight(zone, months):
    starts = pd.date_range("2020-01-01", periods=5, freq=f"{months}MS", tz=zone)
    times = [*starts, *(starts + pd.Timedelta(days=20))]
    ties = edges(*(("a", "b", time, 1 + at % 5) for at, time in enumerate(times)))
    dataset = import_panel(panel([-1, 1, 2, 3, 4], starts), ties)
    assert [*map(dataset.timeline.label, range(5))] == [*starts.strftime("%Y-%m-%d")]
    assert [dataset.network[step][0, 1] for step in range(5)] == [2, 4, 6, 8, 10]


@pytest.mark.parametrize("period", ["M", "Q", "Y"])
def test_a_period_named_by_its_last_day_holds_its_own_ties(period):
    periods = pd.period_range("2019-01", periods=3, freq=period)
    ties = edges(*(("a", "b", start, at + 1) for at, start in enumerate(periods.start_time)))
    dataset = import_panel(panel(times=periods.end_time.normalize()), ties)
    assert [dataset.network[step][0, 1] for step in range(3)] == [1, 2, 3]
    assert dataset.hash == import_panel(panel(times=periods), ties).hash


@pytest.mark.parametrize("period", ["W", "M", "Q"])
def test_pandas_periods_are_the_same_however_they_are_kept(tmp_path, period):
    periods = pd.period_range("2020-01-06", periods=3, freq=period)
    table = panel(times=periods)
    table.to_csv(tmp_path / "p.csv")
    table.to_parquet(tmp_path / "p.parquet")
    for kept in (table, table.astype({"time": "category"}), *tmp_path.iterdir()):
        assert np.array_equal(import_panel(kept).timeline.starts, periods.start_time)


@pytest.mark.parametrize("name", ["n", "N°", "Freq", "value"])
def test_a_column_that_may_hold_weights_is_neither_taken_nor_skipped_unasked(name):
    ties = edges(("a", "b"), ("a", "c")).assign(**{name: [3, 0]})
    with pytest.raises(SwaysimError, match=f"--weight '{name}'.*--weight none"):
        import_panel(panel(), ties)
    assert import_panel(panel(), ties, weight="none").network[0].toarray()[0].tolist() == [0, 1, 1]
    assert import_panel(panel(), ties.assign(weight=2)).network[0][0, 1] == 2
    dataset = import_panel(panel(), ties, weight=name)
    assert dataset.network[0].toarray()[0].tolist() == [0, 3, 0]
    assert f"edge weight '{name}'" in info(dataset).facts["Columns"]


def test_a_fresh_process_reads_periods_from_parquet(tmp_path):
    panel(times=pd.period_range("2020-01", periods=3, freq="M")).to_parquet(tmp_path / "p.parquet")
    code = "import swaysim; print(swaysim.import_panel('p.parquet').timeline.label(1))"
    assert b"2020-02-01" in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)


@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Kolkata", "America/Los_Angeles"])
@pytest.mark.parametrize("period", ["D", "W", "M", "Q"])
@pytest.mark.parametrize("end", ["start_time", "end_time"])
def test_ties_keep_their_period_whichever_table_has_a_zone(zone, period, end):
    periods = pd.period_range("2020-03-06", periods=5, freq=period)
    steps, times = getattr(periods, end).floor("s"), periods.start_time.append(periods.end_time)
    local, local_times = steps.tz_localize(zone), times.floor("s").tz_localize(zone)
    utc_times = local_times.tz_convert("UTC")
    cases = [(local, times), (steps, local_times), (local, local_times), (local, utc_times)]
    cases += [(local.astype(str), times), (steps, local_times.strftime("%a %b %d %X %z %Y"))]
    cases += [([*map(datetime.fromisoformat, local.astype(str))], times)]
    if period in "MQ" and end == "end_time":
        cases += [(local.as_unit("s").asi8, utc_times)]
    for waves, moments in cases:
        ties = edges(*(("a", "b", time, 1 + at % 5) for at, time in enumerate(moments)))
        dataset = import_panel(panel([-1, 1, 2, 3, 4], waves), ties)
        assert np.array_equal(dataset.timeline.starts, periods.start_time)
        assert [dataset.network[step][0, 1] for step in range(5)] == [2, 4, 6, 8, 10]


@pytest.mark.parametrize(
    ("times", "first"),
    [
        (pd.date_range("2020-01-31 12:00", periods=3, freq="ME"), "2020-01-01"),
        (pd.date_range("2020-01-31 12:00", periods=3, freq="ME", tz="UTC"), "2020-01-01"),
        (["2020-01-31T23:00Z", "2020-02-29T23:00Z", "2020-03-31T22:00Z"], "2020-02-01"),
        (pd.date_range("2020-02", periods=3, freq="MS", tz="UTC").tz_convert("EST"), "2020-02-01"),
        (pd.date_range("2020-10-25 01:00", periods=3, freq="h", tz="CET"), "2020-10-24T23:00"),
    ],
)
def test_the_clock_that_steps_follow(times, first):
    dataset = import_panel(panel(times=times))
    assert (dataset.timeline.label(0), dataset.n_steps) == (first, 3)
