"""From a tie split to a verdict on whether opinions really changed."""

from dataclasses import replace

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.checks.lags import slope_lags
from swaysim.calibration.checks.results import RealChange
from swaysim.calibration.checks.tie_split import TieSplit, tie_split
from swaysim.calibration.wording import percent

MIN_USERS = 100
MIN_AGREEMENT = 0.5  # below this ρ, whole regions are misread at once and users are no clusters
CLEAR = 3.0  # standard errors by which the halves must be seen to move together
NEGLIGIBLE = 0.1  # lasting change as a share of the observed flips

_OPEN = "Whether opinions really changed is undetermined"


def ready_made(dataset: Dataset, independent: bool) -> RealChange:
    """The verdict on opinions that were not read from a log."""
    if dataset.provenance.get("source") == "synth":
        sentence = "These are a generator's true opinions, so there is no readout noise to test."
        return RealChange("undetermined", sentence, independent=True)
    why = (
        "They are declared to be measured independently of the network, and are taken as given."
        if independent
        else "If they were inferred from this same network, noise alone can look like influence."
    )
    sentence = f"{_OPEN}: the opinions came ready made, with no log whose ties could be split."
    return RealChange("undetermined", f"{sentence} {why}", independent)


def _obstacle(split: TieSplit) -> str | None:
    if not len(slope_lags(split.dataset.timeline)):
        return (
            f"{split.dataset.n_steps} windows are too few to follow users well past the windows' "
            "overlap. Import a longer log, or use a shorter --window"
        )
    if len(split.users) >= MIN_USERS and split.agreement < MIN_AGREEMENT:
        return (
            f"two halves of the same ties put {(1 - split.agreement) / 2:.0%} of users on "
            "different sides, so the opinions are too uncertain to follow"
        )
    if split.followed < MIN_USERS:
        return f"fewer than {MIN_USERS} users have enough ties for long enough to be read twice"
    return None


def judge(split: TieSplit) -> RealChange:
    """`real` if both halves move together and more so with the lag.

    `not_detected` needs the power to say so: the interval must end below a tenth of the observed
    flip rate. Anything between is `undetermined`.
    """
    seen = split.observed_flip_rate
    base = RealChange("undetermined", "", observed_flip_rate=seen, covered=split.covered)
    if (obstacle := _obstacle(split)) or seen is None:
        return replace(base, sentence=f"{_OPEN}: {obstacle or 'nobody is read twice in a row'}.")
    rate, level = split.lasting_rate, split.level(split.lags)
    low, high = rate.interval
    base = replace(base, lasting_rate=rate.value, low=low, high=high)
    figures = (
        f"Of the {split.covered:.0%} of users with enough ties to be read twice, {percent(seen)} "
        f"appear to flip in a step, and {percent(rate.value)} change sides for good "
        f"(95% interval {percent(low)} to {percent(high)})."
    )
    together = level.value > CLEAR * level.error
    if together and low > 0:
        return replace(base, verdict="real", sentence=f"Opinions really changed. {figures}")
    if not together and (high < NEGLIGIBLE * seen or not seen):
        sentence = f"No real change of opinion was detected. {figures}"
        if seen:
            sentence += " The flips are what noise in reading opinions from ties would give, so "
            sentence += "the fitted rules describe that noise."
        return replace(base, verdict="not_detected", sentence=sentence)
    why = (
        "both halves of the ties see some users move, but not clearly for good"
        if together
        else "the log is too short or thin to tell change from noise"
    )
    return replace(base, sentence=f"{_OPEN}: {why}. {figures}")


def real_change(dataset: Dataset, splits: int | None = None) -> RealChange:
    """The verdict that `calibrate` gives, by itself. `splits` is as for `tie_split`."""
    if dataset.retweets is None:
        return ready_made(dataset, independent=False)
    return judge(tie_split(dataset, splits))
