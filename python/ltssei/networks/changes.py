"""The priors, turned into the changes that augmentation makes to one stream's samples."""

from dataclasses import dataclass, replace

from ..gallery.priors import Priors
from ..model.file import Model
from ..signals.preprocessing import Preprocessing
from .augment import ECHOES, Spread

# Where the tuning or the rate is not stated: 434 MHz at 3 MS/s, or Wi-Fi at 16 MS/s.
_USUAL_CYCLES_A_SAMPLE = 150
_MILDEST_STEP = 0.45  # of the largest change: 7 dB under it
_WIDEST_CARRIER = 0.03  # cycles per sample. Three times as much would leave a fitted channel


def _amplitude(db: float, parts: int = 1) -> float:
    """That of each of `parts` that share a power."""
    return (10 ** (db / 10) / parts) ** 0.5


@dataclass(frozen=True)
class Changes:
    """Each is the largest change that its cause is expected to make."""

    take: Spread  # between recordings, when nothing has moved
    same_day: Spread  # people and doors move
    day: Spread  # each emitter has a new path, temperature and level
    new_receiver: Spread  # at another site
    stranger: Spread  # another unit of the same make
    ageing: float  # of the standard deviation between emitters

    @property
    def each_step(self) -> Spread:
        """For a network on samples, which learns the path unless nearly every one is strong."""
        return replace(self.day, noise=self.same_day.noise, mildest=_MILDEST_STEP)

    @classmethod
    def of(cls, priors: Priors, preprocessing: Preprocessing) -> "Changes":
        frequency, rate = preprocessing.frequency, preprocessing.window_rate
        cycles = abs(frequency) / rate if frequency and rate else _USUAL_CYCLES_A_SAMPLE

        def spread(ppm: float, mildest: float, echo_db: float | None = None) -> Spread:
            echo = 0.0 if echo_db is None else _amplitude(echo_db, 2 * ECHOES)
            return Spread(echo, min(1e-6 * ppm * cycles, _WIDEST_CARRIER), mildest=mildest)

        day, units = priors.carrier_day_ppm, priors.carrier_spread_ppm
        return cls(
            spread(day / 2, 0.5),
            replace(
                spread(day * 2 / 3, 0.2, priors.same_day_echo_db),
                noise=_amplitude(-priors.same_day_snr_db),
            ),
            replace(spread(day, 0.1, priors.day_echo_db), noise=_amplitude(-priors.day_snr_db)),
            # Two deviations of a crystal. `auto` finds a larger shift from the spectrum.
            replace(
                spread(2 * units, 0.2, priors.site_echo_db), noise=_amplitude(-priors.site_snr_db)
            ),
            replace(spread(units, 0.5, priors.ripple_db), hardware=_amplitude(priors.flaw_dbc, 2)),
            priors.ageing,
        )

    @classmethod
    def for_model(cls, model: Model) -> "Changes":
        return cls.of(model.priors, model.preprocessing)
