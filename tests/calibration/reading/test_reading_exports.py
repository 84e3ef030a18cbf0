"""Made-up look-alikes of the exports that researchers hold, handles, and overlapping files."""

import json

import pandas as pd
import pyarrow as pa
import pytest

from swaysim import SwaysimError, suggest_anchors
from swaysim.data import import_log, info, read_log

T = 1_600_000_000
IDS = {name: str(2**63 + at) for at, name in enumerate(["Ann", "Bob", "Cy", "Di"])}
# Tweet id, retweeter, author, time. The first two differ only in their tweet id.
POSTS = [("11", "Ann", "Bob", T), ("12", "Ann", "Bob", T), ("13", "Cy", "Di", T + 5)]


def iso(time):
    return pd.Timestamp(time, unit="s").strftime("%Y-%m-%dT%H:%M:%S.000Z")


def v2(tweet, source, target, time, **inside):
    reference = {"type": "retweeted", "id": f"9{tweet}", **inside}
    return {
        "id": tweet,
        "author_id": IDS[source],
        "created_at": iso(time),
        "referenced_tweets": [{"type": "quoted", "id": "1"}, reference],
    }


def includes(posts):
    return {
        "users": [{"id": user, "username": name} for name, user in IDS.items()],
        "tweets": [{"id": f"9{tweet}", "author_id": IDS[target]} for tweet, _, target, _ in posts],
    }


OWN = {"id": "1", "author_id": "5", "created_at": iso(T), "text": "no retweet"}


def pages(posts):
    return [{"data": [OWN, *(v2(*post) for post in posts)], "includes": includes(posts)}]


def stream(posts):
    return [{"data": OWN}, *({"data": v2(*post), "includes": includes([post])} for post in posts)]


def flattened(posts):
    return [OWN] + [
        v2(*post, author_id=IDS[post[2]], author={"username": post[2]})
        | {"author": {"username": post[1]}}
        for post in posts
    ]


def v1(posts):
    def user(name):
        return {"user": {"id": float(IDS[name]), "id_str": IDS[name], "screen_name": name}}

    return [{"delete": {"status": {"id_str": "3"}}}] + [
        user(source)
        | {"id_str": tweet, "retweeted_status": user(target)}
        | {"created_at": pd.Timestamp(time, unit="s").strftime("%a %b %d %H:%M:%S +0000 %Y")}
        for tweet, source, target, time in posts
    ]


def twarc_csv(posts):
    names = "id,author_id,author.username,retweeted_user_id,retweeted_username,created_at,source"
    rows = [(at, IDS[by], by, IDS[of], of, iso(time), "Web App") for at, by, of, time in posts]
    return pd.DataFrame([(1, 5, "Ed", "", "", iso(T), "Web App"), *rows], columns=names.split(","))


def twitwi(posts):
    names = "id,user_id,user_screen_name,retweeted_user_id,retweeted_user,timestamp_utc,text"
    rows = [(at, IDS[by], by, IDS[of], of, time, 'RT "a",\nb') for at, by, of, time in posts]
    return pd.DataFrame([(1, 5, "Ed", "", "", T, ""), *rows], columns=names.split(","))


def plain(posts):
    rows = [(IDS[source], IDS[target], time) for _, source, target, time in posts]
    return pd.DataFrame(rows, columns=["source", "target", "time"])


def save(records, file):
    if isinstance(records, pd.DataFrame):
        records.to_csv(file, index=False)
    else:
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def named(log):
    times = log.time / 1e6
    return list(zip(log.handles[log.source], log.handles[log.target], times, strict=True))


EXPORTS = [pages, stream, flattened, v1, twarc_csv, twitwi]


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_gives_ids_handles_and_times(tmp_path, export):
    log = read_log(save(export(POSTS), tmp_path / "export"))
    assert named(log) == [post[1:] for post in POSTS]
    assert list(log.users) == list(IDS.values())
    assert (log.dropped, log.warnings) == ({"not retweets": 1}, ())


@pytest.mark.parametrize("first", [pages, twitwi, plain])
@pytest.mark.parametrize("second", [*EXPORTS, plain])
def test_a_tweet_in_two_exports_counts_once(tmp_path, first, second):
    later = [*POSTS, ("14", "Di", "Cy", T + 9)]
    log = read_log([save(first(POSTS), tmp_path / "a"), save(second(later), tmp_path / "b")])
    assert (len(log), log.dropped["repeated"]) == (4, 3)
    assert log.counts()[0, 1] == 2


def test_overlap_is_not_guessed_from_days_alone(tmp_path):
    days = plain(POSTS).assign(time="2020-01-01")
    first, second = save(days, tmp_path / "a"), save(days, tmp_path / "b")
    assert len(read_log([first, tmp_path / "." / "a"])) == 3
    with pytest.raises(SwaysimError, match=r"line 2 also stands in an earlier file.*--tweet"):
        read_log([first, second])


def test_jetstream_keeps_created_reposts(tmp_path):
    def event(collection="app.bsky.feed.repost", operation="create", subject=None, late=0):
        subject = subject or {"uri": "at://did:plc:b/app.bsky.feed.post/3k", "cid": "x"}
        commit = {"collection": collection, "operation": operation, "rkey": "3a"}
        commit["record"] = {"subject": subject}
        return {"did": "did:plc:a", "time_us": T * 10**6 + late, "kind": "commit", "commit": commit}

    events = [
        {"did": "did:plc:c", "time_us": T * 10**6, "kind": "identity", "identity": {}},
        event("app.bsky.feed.like"),
        event("app.bsky.graph.follow", subject="did:plc:b"),
        event(operation="delete"),
        event(late=1),
        event(late=900),  # the same repost, from a second server
    ]
    log = read_log(save(events, tmp_path / "a.jsonl"))
    assert [*log.users[log.source], *log.users[log.target]] == ["did:plc:a", "did:plc:b"]
    assert log.time.tolist() == [T * 10**6 + 1]
    assert log.dropped == {"not retweets": 4, "repeated": 1}


def test_broken_lines_and_missing_originals_are_counted(tmp_path):
    records = stream([(str(at), "Ann", "Bob", T + at) for at in range(100, 300)])
    del records[4]["includes"]["tweets"]
    file = save(records, tmp_path / "a.jsonl")
    file.write_text('{"data": {"id": "1\n\n' + file.read_text())
    log = read_log(file)
    assert len(log) == 199
    assert "line 1: it is not a whole JSON record" in log.warnings[0]
    assert "line 7: the target is missing" in log.warnings[0]


def test_nested_json_columns_and_mixed_types(tmp_path):
    records = [{"by": {"id": user}, "of": "x", "at": T} for user in (2**64 - 1, "007")]
    log = read_log(save(records, tmp_path / "a.jsonl"), source="by.id", target="of", time="at")
    assert list(log.users[log.source]) == [str(2**64 - 1), "007"]


def test_handles_match_in_any_case_and_the_latest_is_shown():
    table = twitwi(POSTS)
    table.loc[2, ["user_screen_name", "timestamp_utc"]] = "Annie", T + 60
    log = read_log(table)
    assert list(log.handles) == ["Annie", "Bob", "Cy", "Di"]
    found = log.accounts.find(pa.array(["@ANN", "annie", IDS["Cy"], "@nobody"]))
    assert found.tolist() == [0, 0, 2, -1]
    table.loc[3, "user_screen_name"] = "bob"
    with pytest.raises(SwaysimError, match="could be any of"):
        read_log(table, exclude=["@Bob"])


def test_anchors_by_handle_and_those_that_match_nobody():
    anchors = {"@bOB": "left", "@di": "right", "@gone": "right"}
    dataset = import_log(twarc_csv(POSTS), anchors, window="all", min_weight=1)
    assert dict(zip(dataset.handles, dataset.spins[0], strict=True)) == {
        "Ann": -1,
        "Bob": -1,
        "Cy": 1,
        "Di": 1,
    }
    assert "Anchors that match nobody: '@gone'." in str(info(dataset))


def test_exclude_drops_retweets_given_and_received(tmp_path):
    (file := tmp_path / "bots.txt").write_text("# bots\n@bob\n\nuser\n404\n")
    log = read_log(twitwi(POSTS), exclude=file)
    assert named(log) == [("Cy", "Di", T + 5)]
    assert (len(log.users), log.dropped["by --exclude"]) == (2, 2)
    assert "'404'" in log.warnings[0]


@pytest.mark.parametrize("export", EXPORTS)
def test_anchors_are_suggested_from_each_export_under_their_latest_handles(tmp_path, export):
    file = save(export(POSTS), tmp_path / "export")
    assert suggest_anchors(file)[["handle", "retweets"]].values.tolist() == [["Bob", 2], ["Di", 1]]
    renamed = twitwi([("14", "Cy", "Di", T + 9)]).assign(retweeted_user="Abe")
    assert suggest_anchors([renamed, file])["handle"].tolist() == ["Bob", "Abe"]


def test_overlap_counts_once_in_a_single_window_too():
    assert len(read_log([plain(POSTS), plain(POSTS)], times="none")) == 3
    for untimed in (plain(POSTS).drop(columns="time"), plain(POSTS).assign(time="spring")):
        log = read_log([untimed, untimed.copy(), plain(POSTS)], times="none")
        assert (len(log), log.warnings) == (9, ())
