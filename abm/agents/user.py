"""A user as a Mesa agent."""

import mesa

from swaysim.abm.errors import SwaysimError
lazy from swaysim.abm.agents.population import Population


class User(mesa.Agent):
    """One row of the model's arrays. `spin == sign(x)` always, and setting either moves both.

    Attributes:
        row: The user's position in the dataset, which is also their `unique_id`.
    """

    model: Population

    def __init__(self, model: Population, row: int) -> None:
        self.row = row
        super().__init__(model)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.user_id!r}: x = {self.x:.3g}>"

    @property
    def user_id(self) -> str:
        """The id in the data."""
        return self.model.world.dataset.users[self.row]

    @property
    def anchor(self) -> bool:
        """Whether the user is an anchor, whom no rule moves."""
        return bool(self.model.world.dataset.anchors[self.row])

    @property
    def spin(self) -> int:
        """+1 or −1. Setting it mirrors x."""
        return 1 if self.model.world.up.item(self.row) >> self.model.lane & 1 else -1

    @spin.setter
    def spin(self, spin: int) -> None:
        if spin not in (1, -1):
            raise SwaysimError(f"A spin is 1 or -1, not {spin}.")
        self.x = abs(self.model.pending_x(self.row, self.x)) * spin

    @property
    def x(self) -> float:
        """The continuous opinion."""
        size = self.model.world.size
        return self.spin * size.item(self.row, self.model.lane % size.shape[1])

    @x.setter
    def x(self, x: float) -> None:
        self.model.set_x(self.row, x)

    @property
    def k(self) -> float:
        """The weight of ties to neighbours who are present."""
        return self.model.view.k.item(self.row, self.model.lane)

    @property
    def u(self) -> float:
        """The weighted mean spin that the user hears, with bots and every other edit."""
        return self.model.view.u.item(self.row, self.model.lane)

    @property
    def neighbour_x(self) -> float:
        """The weighted mean x that the user hears, with bots and every other edit."""
        return self.model.view.neighbour_x.item(self.row, self.model.lane)

    @property
    def neighbours(self) -> dict[User, float]:
        """The recorded neighbours who are present, each with the tie's weight."""
        world = self.model.world
        indptr, indices, weights = world.dataset.network.arrays(world.data_step)
        span = slice(indptr[self.row], indptr[self.row + 1])
        ties = zip(indices[span].tolist(), weights[span].tolist(), strict=True)
        here = self.model.here
        return {self.model.agent_at(row): weight for row, weight in ties if here[row]}

    def remove(self) -> None:
        """Take the user out of the simulation for good."""
        self.model.expel(self.row)
        super().remove()
