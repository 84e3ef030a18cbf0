"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.calibration.reading.faults import listing

Column = str | int


@lru_cache(maxsize=1024)
def plain(name: object) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table.

    Attributes:
        what: The kind of table, for messages.
        names: Each role's usual column names, the most telling first.
        required: The roles that must be there.
        positions: The roles in a file without a header, by its number of columns.
        flags: The option that chooses a role's column, where there is one.
        rivals: Roles for which two usual names may hold different things, so the user must choose.
        untimed: What to add if a time column is missing.
        chosen: Columns that the user chose, by name or by position from 1.
    """

    what: str
    names: Mapping[str, str]
    required: tuple[str, ...]
    positions: Mapping[int, tuple[str, ...]]
    flags: Mapping[str, str] = field(default_factory=dict)
    rivals: tuple[str, ...] = ()
    untimed: str = ""
    chosen: Mapping[str, Column] = field(default_factory=dict)

    def choose(self, **columns: Column | None) -> "Layout":
        """This layout with the user's choices. None leaves a role to its usual names."""
        chosen = {role: column for role, column in columns.items() if column is not None}
        return replace(self, chosen=chosen)

    def without(self, role: str) -> "Layout":
        """This layout with a role that is not read."""
        return replace(
            self,
            names={other: names for other, names in self.names.items() if other != role},
            required=tuple(other for other in self.required if other != role),
            chosen={other: column for other, column in self.chosen.items() if other != role},
        )

    @cached_property
    def _sought(self) -> set[str]:
        names = [*" ".join(self.names.values()).split(), *self.chosen.values()]
        return {plain(name) for name in names if not str(name).isdecimal()}

    def known(self, cells: Sequence[str]) -> int:
        """How many of a row's cells are names that this layout looks for."""
        return len(self._sought.intersection(map(plain, cells)))

    def by_name(self, header: Sequence[str], file: str) -> dict[str, int]:
        """Each role's position under a header."""
        cells = [plain(cell) for cell in header]
        found = {role: self._chosen(role, header, file) for role in self.chosen}
        export = "retweeted" in self.names and plain(self.names["retweeted"]) in cells
        for role, names in {**self.names, **(TWEET_TABLE if export else {})}.items():
            usual = [name for name in map(plain, names.split()) if name in cells]
            if role in found or not usual:
                continue
            name, *others = usual
            # `export` writes the spin beside x.
            others = [at for at in others if at != "spin" and cells.index(at) not in found.values()]
            if others and role in self.rivals:
                either = listing(header[cells.index(at)] for at in (name, *others))
                raise SwaysimError(
                    f"The {role} in {file} could be any of the columns {either}. "
                    f"Choose one with {self.flags[role]}."
                )
            if cells.count(name) > 1 and role in self.required:
                twice = header[cells.index(name)]
                raise SwaysimError(f"{file} has two columns called '{twice}'. Rename one.")
            found[role] = cells.index(name)
        for role in self.chosen.keys() & {"source", "target"}:
            # These two go with the usual columns only.
            if cells[found[role]] not in map(plain, f"{role} {TWEET_TABLE[role]}".split()):
                found.pop(f"{role}_handle", None)
                if role == "target":
                    found.pop("retweeted", None)
        if "stance" in self.required and len(header) == 2 and len(found) == 1:
            found = (
                dict.fromkeys(self.required, 1 - sum(found.values())) | found
            )  # the other column
        for role in self.required:
            if role not in found:
                flag = f", or choose it with {self.flags[role]}" if role in self.flags else ""
                raise SwaysimError(
                    f"{file} has no {role} column: its columns are {listing(header, 20)}. "
                    f"Call it '{role}'{flag}.{self.untimed * (role == 'time')}"
                )
        return self._distinct(found, file)

    def by_position(self, width: int, file: str, usual: Sequence[str] = ()) -> dict[str, int]:
        """Each role's position in a file without a header. `usual` overrides `positions`."""
        for column in self.chosen.values():
            if not str(column).isdecimal():
                raise SwaysimError(
                    f"{file} has no header, so no column '{column}'. Give a position, such as 1."
                )
        if len(self.required) == 1 and width > 1:
            raise SwaysimError(
                f"{file} has {width} columns and no header, so it is unclear which holds the ids. "
                f"Put one id on each line, or head their column '{self.required[0]}'."
            )
        untimed_ties = self.required == ("source", "target")
        if untimed_ties and width > max(self.positions) and not (usual or self.chosen):
            raise SwaysimError(
                f"{file} has {width} columns and no header with the usual names. Head them with "
                "source, target, weight and time, or give positions such as --source 1 --weight 3. "
                "An adjacency matrix must first become a row for each tie."
            )
        chosen = {role: self._chosen(role, [""] * width, file) for role in self.chosen}
        roles = usual or self.positions.get(width, self.positions[min(self.positions)][:2])
        found = {
            role: at
            for at, role in enumerate(roles[:width])
            if role in self.names and (role in self.required or at not in chosen.values())
        } | chosen
        if missing := [role for role in self.required if role not in found]:
            flags = [self.flags[role] for role in missing if role in self.flags]
            raise SwaysimError(
                f"{file} has {width} column{'s' * (width != 1)} and no header, so its "
                f"{missing[0]} column is unknown. Add the header '{','.join(self.required)}'"
                + (f", or give a position with {' and '.join(flags)}." if flags else ".")
            )
        return self._distinct(found, file)

    def _chosen(self, role: str, header: Sequence[str], file: str) -> int:
        column = str(self.chosen[role])
        if column.isdecimal() and 1 <= int(column) <= len(header):
            return int(column) - 1
        for spell in (str, plain):
            if spell(column) in (cells := [spell(cell) for cell in header]):
                return cells.index(spell(column))
        if column.isdecimal():
            raise SwaysimError(f"{file} has columns 1 to {len(header)}, and no column {column}.")
        raise SwaysimError(f"{file} has no column '{column}'. {suggest(column, header)}")

    def _distinct(self, found: dict[str, int], file: str) -> dict[str, int]:
        roles: dict[int, str] = {}
        for role in self.required:
            if (other := roles.setdefault(found[role], role)) != role:
                raise SwaysimError(
                    f"Column {found[role] + 1} of {file} would be both {other} and {role}. "
                    "Choose a column for each."
                )
        return found


_WEIGHT = "weight count"
_USER = "user user_id id account node name handle screen_name username"
_SOURCE = "retweeter source retweeter_id source_id src from sender"
_TARGET = "target author target_id author_id dst to receiver"
_TIME = "time date year timestamp created_at timestamp_utc datetime unixtime ts step wave period"

# twarc-csv and twitwi hold a tweet a row. There `source` is an app, and the author retweets.
TWEET_TABLE = {
    "source": "author_id user_id",
    "target": "retweeted_user_id",
    "source_handle": "author.username user_screen_name",
    "target_handle": "retweeted_username retweeted_user",
    "tweet": "id tweet_id",
}
LOG = Layout(
    "log",
    {
        "source": _SOURCE,
        "target": _TARGET,
        "time": "time timestamp created_at timestamp_utc datetime unixtime ts date year step",
        "day": "date",
        "weight": _WEIGHT,
        "tweet": "tweet_id retweet_id",
        "source_handle": "source_handle retweeter_handle",
        "target_handle": "target_handle author_handle",
        "retweeted": "retweeted_user_id",
    },
    required=("source", "target", "time"),
    positions={3: ("source", "target", "time")},
    flags={role: f"--{role}" for role in ("source", "target", "time")},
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
    {"source": _SOURCE, "target": _TARGET, "time": _TIME, "weight": _WEIGHT},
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
ACCOUNTS = Layout("exclude", {"user": _USER}, required=("user",), positions={1: ("user",)})
