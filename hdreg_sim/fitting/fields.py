"""The fields that one part of the package fills and another reads."""

from hdreg_sim.fitting.record import Axis, Field

COEF = Field("coef", Axis.COEFFICIENT, zero_if_unseen=True)
DF = Field("df")  # of the slopes
SELECTED = Field("selected", Axis.SLOPE, zero_if_unseen=True)  # where that is not `coef != 0`
SIGMA = Field("sigma")  # the estimator's own estimate of the noise's sd

EDGE = Field("edge")  # 1 if the chosen point was the first or last of its grid
AT = Field("at")  # the grid's value, where a whole path is kept

# A t interval is stored as SE and SE_DF, with its CENTRE if that is not the estimate.
SE = Field("se", Axis.TERM)
SE_DF = Field("se_df")
CENTRE = Field("centre", Axis.TERM)
LOWER = Field("lower", Axis.TERM)
UPPER = Field("upper", Axis.TERM)
P_VALUE = Field("p_value", Axis.TERM)
P_ADJUSTED = Field("p_adjusted", Axis.TERM)
TARGET = Field("target", Axis.TERM)  # what the interval is for, where that is not the true value
TEST_P_VALUE = Field("test_p_value", Axis.TEST)

# What the metrics need of a simulated sample, so that it never has to be drawn again.
RSS = Field("rss")
IN_SAMPLE_LOSS = Field("in_sample_loss")
LOSS = Field("loss")
TRUE_COEF = Field("true_coef", Axis.COEFFICIENT)
SIGMA2 = Field("sigma2")
SIGNAL = Field("signal")  # the variance of E[y | x]
