import numpy as np
import pandas as pd
import pytest
from scipy.sparse import block_diag, csr_array

from swaysim import SwaysimError, import_log
from swaysim.calibration.opinions.quality import seed_warning, separation_warning
from swaysim.data import read_log
from swaysim.readout import ReadoutSettings, propagate, read_opinions


def test_quality_counts_what_it_says(suite):
    graph, anchors, camp = suite.planted(0)
    stray_pair_and_loner = csr_array([[0, 1.0, 0], [1, 0, 0], [0, 0, 0]])
    graph = block_diag([graph, stray_pair_and_loner], "csr")
    anchors, labels = np.pad(anchors, (0, 3)), np.pad(camp, (0, 3), constant_values=1)
    labels[::2] = 0
    readout = read_opinions([graph], anchors, labels=labels)
    x, row = readout.x[0], readout.quality.iloc[0]

    np.testing.assert_array_equal(x, propagate(graph, anchors))
    compared = (labels != 0) & (anchors == 0) & np.isfinite(x)
    assert row["users"] == len(x) - 1
    assert row["no_opinion"] == pytest.approx((np.isnan(x).sum() - 1) / (len(x) - 1))
    assert list(row[["anchors_positive", "anchors_negative", "held_out"]]) == [10, 10, 20]
    assert row["held_out_accuracy"] == 1
    assert row["labelled"] == compared.sum()
    assert row["label_agreement"] == np.mean(np.sign(x[compared]) == labels[compared])
    assert row["label_agreement_positive"] == np.mean(labels[compared & (x > 1)] == 1)
    assert row["label_agreement_negative"] == np.mean(labels[compared & (x < -1)] == -1)
    assert np.isnan(row["seed_noise"])
    assert readout.y is None
    assert not readout.warnings


def test_wrong_anchors_fail_when_held_out_and_are_named(suite):
    graph, anchors, camp = suite.planted(0, anchors=(20, 20), wrong=2)
    readout = read_opinions([graph], anchors)
    assert readout.quality.loc[0, "held_out_accuracy"] == 36 / 40
    assert list(readout.doubtful) == list(np.flatnonzero(anchors * camp < 0))


def test_anchors_that_ignore_real_camps_do_not_separate(suite):
    graph, anchors, _ = suite.planted(0, anchors=(20, 20), wrong=10)
    readout = read_opinions([graph], anchors)
    assert readout.warnings[0].startswith("The anchors do not separate:")
    assert not readout.doubtful.size


def test_no_anchors_separate_on_collegemsg(real_data):
    log = read_log(real_data / "collegemsg" / "CollegeMsg.txt")
    busiest = log.users[np.argsort(-log.counts().sum(axis=0))]
    for seed, (among, count) in enumerate([(50, 50), (20, 20), (10, 10), (100, 6), (500, 100)]):
        chosen = np.random.default_rng(seed).permutation(busiest[:among])[:count]
        dataset = import_log(log, dict(zip(chosen, "ab" * count, strict=False)))
        assert dataset.warnings[0].startswith("The anchors do not separate")


def test_import_and_info_say_so_first(real_data, cli, tmp_path):
    anchors, out = tmp_path / "anchors.csv", tmp_path / "dataset"
    pd.DataFrame({"user": range(1, 41), "stance": list("ab" * 20)}).to_csv(anchors, index=False)
    log = real_data / "collegemsg" / "CollegeMsg.txt"
    flags = "--source", 1, "--target", 2, "--anchors", anchors, "--out", out
    for call in (("import", "log", log, *flags), ("info", out)):
        code, output = cli(*call)
        assert code == 0
        assert "The anchors do not separate" in output.splitlines()[0]


def test_single_bad_windows_are_reported(suite):
    graph, anchors, _ = suite.planted(0, anchors=(30, 30))
    order, others = np.random.default_rng(0).permutation(len(anchors)), anchors >= 0
    one_camp = csr_array(graph * others * others[:, None])
    one_camp.eliminate_zeros()
    graphs = [graph, one_camp, graph[order][:, order], csr_array(graph.shape), graph, graph]
    readout = read_opinions(graphs, anchors)
    assert np.isnan(readout.x[[1, 3]]).all()
    assert readout.quality.loc[1, "no_opinion"] == 1
    assert readout.warnings[0].startswith("There are no opinions at steps 1, 3,")
    assert readout.warnings[1].startswith("At step 2, held-out anchors")


def test_labels_that_disagree_are_reported(suite):
    graph, anchors, camp = suite.planted(0)
    assert "outside labels" in read_opinions([graph], anchors, labels=-camp).warnings[0]


@pytest.mark.parametrize(
    ("positive", "negative", "start"),
    [
        ([1] * 4, [1] * 4, None),
        ([1] * 3, [1] * 3, "The anchors do not separate beyond doubt"),
        ([1] * 90, [0] * 10, "The anchors do not separate:"),
        ([1] * 9, [np.nan], "It is not known"),
    ],
)
def test_separation_needs_both_camps_and_enough_anchors(positive, negative, start):
    stances = np.repeat([1, -1], [len(positive), len(negative)])
    sentence = separation_warning(np.array(positive + negative, float), stances)
    assert sentence.startswith(start) if start else sentence is None


def test_seed_noise_is_set_against_the_flip_rate():
    x, anchors = np.ones((2, 100)), np.zeros(100)
    x[1, :4] = -1
    assert seed_warning(pd.DataFrame({"seed_noise": [0.01]}), x, anchors) is None
    sentence = seed_warning(pd.DataFrame({"seed_noise": [0.03]}), x, anchors)
    assert "3.0% of the signs, and a step changes 4.0%" in sentence


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"method": "node2vek"}, "Did you mean 'node2vec'"),
        ({"walks": 2.5}, "whole number"),
        ({"p": 0}, "p must be a number from 0.01"),
        ({"q": float("nan")}, "q must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_settings_are_refused(setting, message):
    with pytest.raises(SwaysimError, match=message):
        ReadoutSettings(**setting)


def test_only_the_settings_in_use_are_recorded():
    assert ReadoutSettings(seed=3).record() == {"method": "propagation"}
    settings = ReadoutSettings(method="node2vec", q=2, walks=np.int64(3))
    assert ReadoutSettings(**settings.record()) == settings
