"""What the columns of format 1 mean. Its files do not declare them, and are read as they are."""

from hdreg_sim.fitting.record import Averaged, Axis, Field

_TUNING = ("lam", "k", "alpha", "gamma")
_NUMBERS = ("df", "edge", "at", "rss", "in_sample_loss", "loss", "se_df", "sigma2", "signal")

FIELDS = {
    **{name: Field(name, averaged=Averaged.AS_TUNING) for name in _TUNING},
    **{name: Field(name) for name in _NUMBERS},
    **{name: Field(name, Axis.COEFFICIENT) for name in ("coef", "true_coef")},
    **{name: Field(name, Axis.TERM) for name in ("centre", "se", "lower", "upper")},
    "p_value": Field("test_p_value", Axis.TEST),
}
