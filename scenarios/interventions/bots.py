"""Bots at work."""

import numpy as np

from swaysim.abm.compiling import compiled
from swaysim.abm.engine.edits import Filter, added_ties
from swaysim.abm.engine.noise import draw
from swaysim.abm.engine.words import ALL, nobody, to_mask, to_words
from swaysim.abm.engine.world import World
from swaysim.abm.limits import check_limit
from swaysim.scenarios.interventions.centrality import score
from swaysim.scenarios.interventions.choosing import count_members
from swaysim.scenarios.interventions.course import Course
lazy from swaysim.scenarios.interventions.network import BotInflux


@compiled
def _link(
    pool: np.ndarray,
    rows: np.ndarray,
    same_pool: bool,
    keys: np.ndarray,
    born: np.ndarray,
    more: np.ndarray,
    links: np.ndarray,
) -> None:
    """Give each new bot different targets from its replicate's pool, whose users are `rows`."""
    members, count = np.empty(len(rows), np.int32), 0
    taken_by = np.full(len(pool), -1, np.int64)
    for lane in range(len(more)):
        bit = np.uint64(1) << np.uint64(lane)
        if more[lane] and not (same_pool and count and pool[rows[0]] & bit):
            count = 0
            for row in rows:
                members[count] = row
                count += (pool[row] & bit) != 0
        for bot in range(born[lane], born[lane] + more[lane]):
            link, tries, stamp = 0, bot << 24, bot * 64 + lane
            while link < min(links.shape[2], count):
                target, tries = members[draw(keys, lane, tries, count)], tries + 1
                if taken_by[target] != stamp:
                    links[lane, bot, link], taken_by[target] = target, stamp
                    link += 1


@compiled
def _count_links(links: np.ndarray, alive: np.ndarray, digits: np.ndarray) -> int:
    """Count each user's ties to living bots in binary: `digits[d]` is the set with bit d on."""
    used = 0
    for lane in range(len(links)):
        bit = np.uint64(1) << np.uint64(lane)
        for bot in range(len(alive)):
            for target in links[lane, bot]:
                carry, digit = alive[bot] & bit if target >= 0 else np.uint64(0), 0
                while carry:
                    digits[digit, target] ^= carry
                    carry, digit = carry & ~digits[digit, target], digit + 1
                used = max(used, digit)
    return used


class Bots(Course):
    """The bots of one influx. They have no rows in the world, so no metric counts them.

    Attributes:
        born: How many have arrived in each replicate.
        alive: The set of those that are there now, a word a bot.
        links: Each bot's targets, replicate × bot × link, padded with −1.
    """

    intervention: BotInflux

    def __init__(self, intervention: BotInflux, world: World) -> None:
        super().__init__(intervention, world)
        self.born = self.bots_reached
        self.links = np.full((world.replicates, 0, intervention.links), -1, np.int32)
        self.alive = self._arrived = self._heard = nobody(0)
        self._ties = added_ties(0)
        # Taken at the planned start, so that they are the same in every replicate.
        dataset, step = world.dataset, world.dataset.data_step(self.start)
        weights, camp = dataset.network.arrays(step)[2], dataset.spins[step] == intervention.spin
        self.weight = intervention.weight or (float(np.median(weights)) if weights.size else 1.0)
        self.x = intervention.x or (
            dataset.x[step, camp].mean() if camp.any() else intervention.spin
        )

    def join(self) -> None:
        super().join()
        if self.lanes and not self.settled:
            self._arrive()
        self.alive = self._arrived & self.lanes

    def _arrive(self) -> None:
        plan, world = self.intervention, self.world
        more = self.due(plan.count, plan.share, world.present)
        # Ranked or sized targets are fixed at the start, even if no bot is due yet.
        wanted = plan.reach == "humans" and (more.any() or self.anew.any())
        pool = self.targets() & world.present if wanted else None
        if not more.any():
            return
        total = int((self.born + more).max())
        ties = total * max(plan.links, 1) * world.replicates
        check_limit("added ties", ties, "Use fewer bots or links.")
        check_limit("users", total, "Use fewer bots.")
        padding = (0, 0), (0, max(total - self.links.shape[1], 0)), (0, 0)
        self.links = np.pad(self.links, padding, constant_values=-1)
        if pool is not None:
            rows, keys = np.flatnonzero(pool), world.noise.keys(self.purpose("links"), 0)
            same_pool = bool((pool[rows] == pool[rows[:1]]).all())
            _link(pool, rows, same_pool, keys, self.born, more, self.links)
        self.born += more
        self._arrived = to_words(np.arange(total)[:, None] < self.born)

    def wire(self) -> None:
        if self.lanes and self.intervention.reach == "amplify":
            self._amplify()
        elif self.alive.any():
            if not np.array_equal(self.alive, self._heard):
                self._ties, self._heard = self._as_ties(), self.alive
            self.world.edits.ties.append(self._ties)

    def _as_ties(self) -> np.ndarray:
        """All bots sound alike, so n ties to them become one for each binary digit of n."""
        digits = np.zeros((len(self.alive).bit_length(), self.world.n_users), np.uint64)
        digits = digits[: _count_links(self.links, self.alive, digits)]
        self.reached |= np.bitwise_or.reduce(digits, axis=0)
        listener, digit = np.nonzero(digits.T)
        return added_ties(
            len(digit),
            listener=listener,
            source=self.world.n_users,
            lanes=digits[digit, listener],
            weight=np.ldexp(self.weight, digit),
            accounts=np.ldexp(1.0, digit),
            opinion=self.x,
        )

    def _amplify(self) -> None:
        world, plan = self.world, self.intervention
        hubs = self.audience(plan.gain * (plan.count or plan.share or 0))
        rows = np.flatnonzero(hubs)
        degree = score(world.dataset, world.data_step, "degree")[rows]
        own = np.array([degree[lane].sum() for lane in to_mask(hubs[rows], world.replicates).T])
        links = np.minimum(plan.links, count_members(hubs, world))
        retweets = count_members(self.alive, world) * links * self.weight
        gain = 1 + plan.gain * retweets / np.maximum(own, self.weight)
        everyone = np.broadcast_to(ALL, world.n_users)
        world.edits.filters.append(Filter(everyone, hubs, gain=gain, renormalise=True))
