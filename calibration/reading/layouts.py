"""The usual columns of each kind of table."""

from swaysim.calibration.reading.columns import Layout

_USER = "user user_id id account node name handle screen_name username"
_SOURCE = "retweeter source retweeter_id source_id src from sender"
_TARGET = "target author target_id author_id dst to receiver"
_TIME = "time date year timestamp created_at timestamp_utc datetime unixtime ts step wave period"
_WEIGHT = "weight count weights n freq frequency"

LOG = Layout(
    "log",
    {
        "source": _SOURCE,
        "target": _TARGET,
        "time": "time timestamp created_at timestamp_utc datetime unixtime ts date year step",
        "day": "date",
        "weight": _WEIGHT,
        "tweet": "tweet_id retweet_id",
        "type": "interaction_type interaction tweet_type edge_type relationship action kind type",
        "source_handle": "source_handle retweeter_handle",
        "target_handle": "target_handle author_handle",
        "retweeted": "retweeted_user_id",
    },
    required=("source", "target", "time"),
    positions={3: ("source", "target", "time")},
    flags={role: f"--{role}" for role in ("source", "target", "time", "type")},
    untimed=" A log without times can be read as one window, with --window all.",
)
PANEL = Layout(
    "panel",
    {"user": _USER, "time": _TIME, "opinion": "x opinion spin stance"},
    required=("user", "time", "opinion"),
    positions={3: ("user", "time", "opinion")},
    flags={role: f"--{role}" for role in ("user", "time", "opinion")},
    rivals=("time", "opinion"),
    untimed=" A panel has a row for each user and time: melt one that has a column for each time.",
)
EDGES = Layout(
    "edges",
    {"source": _SOURCE, "target": _TARGET, "time": _TIME, "weight": f"{_WEIGHT} value"},
    required=("source", "target"),
    positions={2: ("source", "target"), 3: ("source", "target", "time")},
    flags={role: f"--{role}" for role in ("source", "target")},
)
STANCES = Layout(
    "anchors",
    {"user": _USER, "stance": "stance label side camp cluster spin opinion party"},
    required=("user", "stance"),
    positions={2: ("user", "stance")},
)
ID_LIST = Layout("id list", {"user": _USER}, required=("user",), positions={1: ("user",)})
