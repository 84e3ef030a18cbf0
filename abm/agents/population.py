"""One replicate of a world as a Mesa model whose agents are the users who are present."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import mesa
import numpy as np

from swaysim.abm.agents.user import User
from swaysim.abm.engine.view import View
from swaysim.abm.engine.words import to_mask
from swaysim.abm.engine.world import World
from swaysim.abm.errors import SwaysimError


class Population(mesa.Model):
    """Agents are made on first use, so a run that never looks at them pays nothing for them."""

    def __init__(self, world: World, lane: int = 0) -> None:
        super().__init__(rng=world.noise.seed)
        self.world, self.lane = world, lane
        self._users: dict[int, User] = {}
        self._registered = np.zeros(world.n_users, bool)
        self._pending: dict[int, float] | None = None
        self._view: View | None = None

    @property
    def view(self) -> View:
        """The users who are present, as arrays."""
        if self._view is None or self._view.who is not self.world.present:
            self._view = self.world.view()
        return self._view

    @property
    def here(self) -> np.ndarray:
        """Whether each user is present."""
        return self.view.counted[:, self.lane]

    @property
    def agents(self) -> Any:
        """The `AgentSet` of the users who are present at this step."""
        self._turn_over()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        self._turn_over()
        return super().agents_by_type

    @property
    def agent_types(self) -> list[type]:
        return list(self.agents_by_type)

    def _turn_over(self) -> None:
        for row in np.flatnonzero(self.here != self._registered).tolist():
            user = self.agent_at(row)
            if self._registered[row] != self.here[row]:
                (self.register_agent if self.here[row] else self.deregister_agent)(user)

    def register_agent(self, agent: mesa.Agent) -> None:
        super().register_agent(agent)
        if isinstance(agent, User):
            agent.unique_id, self._registered[agent.row] = agent.row, True

    def deregister_agent(self, agent: mesa.Agent) -> None:
        super().deregister_agent(agent)
        if isinstance(agent, User):
            self._registered[agent.row] = False

    def agent_at(self, row: int, kind: type[User] | None = None) -> User:
        """The agent of a row, made anew if it is not of this class."""
        user = self._users.get(row)
        if user is None or (kind and type(user) is not kind):
            if user is not None and self._registered[row]:
                self.deregister_agent(user)
            make: Any = kind or getattr(self.world.rule, "agent_type", User)
            user = self._users[row] = make(self, row)
        return user

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {user: row for row, user in enumerate(self.world.dataset.users)}

    def user(self, user_id: str) -> User:
        """The agent with this id in the data, present or not."""
        if str(user_id) not in self._rows:
            raise SwaysimError(f"The dataset has no user '{user_id}'.")
        return self.agent_at(self._rows[str(user_id)])

    def set_x(self, row: int, x: float) -> None:
        """Set an opinion: at once, or together with the others while agents take their step."""
        if self._pending is None:
            self._write({row: x})
        else:
            self._pending[row] = x

    def pending_x(self, row: int, current: float) -> float:
        """What an agent has set so far in this step, or else its current x."""
        return (self._pending or {}).get(row, current)

    def _write(self, opinions: dict[int, float]) -> None:
        where = np.arange(self.world.replicates) == self.lane
        x = np.array(list(opinions.values()), float)[:, None]
        self.world.set_x(x, where, np.array(list(opinions), int))
        self._view = None

    def expel(self, row: int) -> None:
        """Take a user out of this replicate for good."""
        self.world.expel(row, np.uint64(1 << self.lane))
        self._view = None

    def step_agents(self, kind: type[User], who: np.ndarray) -> Callable[[], None]:
        """Call `step()` on these users, and return a function that writes what they set."""
        self._view, self._pending = None, (pending := dict[int, float]())
        keys = self.world.noise.keys("agents", self.world.step)[:, self.lane]
        self.rng = np.random.default_rng(keys)
        rows: Iterable[int] = np.flatnonzero(to_mask(who, self.lane + 1)[:, self.lane]).tolist()
        lane_key = int.from_bytes(keys.tobytes())
        for row in rows:
            self.random.seed(lane_key + row)  # keyed by user, so that arms share their noise
            self.agent_at(row, kind).step()
        self._pending = None
        return lambda: self._write(pending)
