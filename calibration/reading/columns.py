"""Which column plays which role."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.calibration.reading.faults import listing
from swaysim.calibration.wording import counted

Column = str | int

# twarc-csv and twitwi hold a tweet a row. There `source` is an app, and the author retweets.
_TWEET_TABLE = {
    "source": "author_id user_id",
    "target": "retweeted_user_id",
    "source_handle": "author.username user_screen_name",
    "target_handle": "retweeted_username retweeted_user",
    "tweet": "id tweet_id",
    "type": "",
}
# R and data.table call a count `n`, but so is a row's number. The others may be any measure.
_MAYBE_WEIGHTS = {"n", "freq", "frequency", "value"}


@lru_cache(maxsize=1024, typed=True)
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

    def choose(self, **columns: Column | None) -> Layout:
        """This layout with the user's choices. None leaves a role to its usual names.

        The weight `none` counts each row once, whatever columns there are.
        """
        chosen = {role: column for role, column in columns.items() if column is not None}
        if chosen.get("weight") == "none":
            del chosen["weight"]
            return replace(self, names={**self.names, "weight": ""}, chosen=chosen)
        return replace(self, chosen=chosen)

    def optional(self, role: str) -> Layout:
        """This layout with a role that may be missing."""
        return replace(self, required=tuple(other for other in self.required if other != role))

    @cached_property
    def _sought(self) -> set[str]:
        names = [*" ".join(self.names.values()).split(), *self.chosen.values()]
        return {plain(name) for name in names if not str(name).isdecimal()}

    def known(self, cells: Sequence[str]) -> int:
        """How many of a row's cells are names that this layout looks for."""
        names = (plain(cell) for cell in cells if cell != "#NAME?")  # Excel's error is no heading
        return len(self._sought.intersection(names))

    def seeks_type(self, found: Collection[str]) -> bool:
        """Whether a column's cells, whatever its name, may tell retweets from other rows."""
        return "type" in self.names and "type" not in self.chosen and "retweeted" not in found

    def by_name(self, header: Sequence[str], file: str) -> dict[str, int]:
        """Each role's position under a header."""
        found = {role: self._chosen(role, header, file) for role in self.chosen}
        tweets = "retweeted" in self.names and "retweeteduserid" in map(plain, header)
        for role, names in {**self.names, **(_TWEET_TABLE if tweets else {})}.items():
            if role not in found:
                found |= self._usual(role, names, header, found.values(), file)
        for role in self.chosen.keys() & {"source", "target"}:
            # Handles, and the mark of a retweet, go with the usual columns only.
            if plain(header[found[role]]) not in map(plain, [role, *_TWEET_TABLE[role].split()]):
                found.pop(f"{role}_handle", None)
                if role == "target":
                    found.pop("retweeted", None)
        if "stance" in self.required and len(header) == 2 and len(found) == 1:
            other = 1 - sum(found.values())
            found = dict.fromkeys(self.required, other) | found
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
            if self.names.get(role) and (role in self.required or at not in chosen.values())
        } | chosen
        if missing := [role for role in self.required if role not in found]:
            flags = [self.flags[role] for role in missing if role in self.flags]
            raise SwaysimError(
                f"{file} has {counted(width, 'column')} and no header, so its "
                f"{missing[0]} column is unknown. Add the header '{','.join(self.required)}'"
                + (f", or give a position with {' and '.join(flags)}." if flags else ".")
            )
        return self._distinct(found, file)

    def _usual(
        self, role: str, names: str, header: Sequence[str], taken: Collection[int], file: str
    ) -> dict[str, int]:
        """The role and its position, if a column has one of its names."""
        cells = [plain(cell) for cell in header]
        if not (
            usual := [cells.index(name) for name in map(plain, names.split()) if name in cells]
        ):
            return {}
        best, *others = usual
        rivals = [
            at for at in others if at not in taken and cells[at] != "spin"
        ]  # spin goes with x
        if rivals and role in self.rivals:
            either = listing(header[at] for at in (best, *rivals))
            raise SwaysimError(
                f"The {role} in {file} could be any of the columns {either}. "
                f"Choose one with {self.flags[role]}."
            )
        if role == "weight" and cells[best] in _MAYBE_WEIGHTS:
            raise SwaysimError(
                f"The column '{header[best]}' in {file} may or may not hold weights. If it does, "
                f"call it 'weight' or add --weight '{header[best]}'. If not, drop it or add "
                "--weight none."
            )
        if cells.count(cells[best]) > 1 and role in self.required:
            raise SwaysimError(f"{file} has two columns called '{header[best]}'. Rename one.")
        return {role: best}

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
