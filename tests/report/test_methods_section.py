"""A study's methods section says only what is true of that study."""

import hdreg_sim as hd
from hdreg_sim.fitting.rules import oracle
from hdreg_sim.report.ademp import methods_section
from hdreg_sim.report.labels import Labels

DGP = {"n": 20, "p": 3, "beta": {"kind": "normal"}}
PLUG_IN = {"_target_": "sklearn.linear_model.RidgeCV"}


def section(*overrides, **settings):
    study = {"dgp": DGP, "replicates": 2, "report": False, "estimators": ["ols"], **settings}
    found = methods_section(
        hd.run({**study, "backend": "sequential"}, overrides), Labels(is_readable=False)
    )
    return {heading: "\n".join(lines) for heading, lines in found.items()}


def test_folds_and_scaling_are_claimed_only_for_those_that_have_them():
    estimators = {"ridge": {}, "lasso": {}, "pcr": {"folds": 4}, "theirs": PLUG_IN}
    methods = section(estimators=estimators)["Methods"]
    assert "samples. ridge, lasso are tuned on the same folds." in methods
    assert "each of ridge, lasso, pcr fits an intercept" in methods
    assert "again inside any fold" in methods
    alone = section(estimators={"theirs": PLUG_IN})
    assert alone["Methods"] == (
        "theirs: The study's own code. Settings: _target_ = sklearn.linear_model.RidgeCV."
    )
    assert alone["Aims"] == "To assess theirs on the process below."


def test_fixed_penalties_have_no_folds_and_no_tuning():
    methods = section(estimators={"ridge": {"lam": 2}, "lasso": {"lam": 3}})["Methods"]
    assert "lam = 2" in methods and "fold" not in methods and "Tuning" not in methods


def test_a_swept_setting_is_not_given_as_its_first_value():
    found = section("estimators.ridge.lam=1,7", estimators=["ridge"])
    assert "lam varies with the scenario" in found["Methods"] and "lam = " not in found["Methods"]
    assert "estimators.ridge.lam takes the values 1, 7." in found["Methods"]
    assert "lam" not in found["Data-generating process"]


def test_a_swept_rule_is_described_for_each_of_its_scenarios():
    methods = section("estimators.lasso.tune=cv,oracle", estimators=["ridge", "lasso"])["Methods"]
    _, by_cv, by_oracle, _, shared = methods.splitlines()
    assert by_cv.startswith("lasso (where estimators.lasso.tune = cv):")
    assert "10-fold" in by_cv and oracle.caveat not in by_cv
    assert by_oracle.startswith("lasso (where estimators.lasso.tune = oracle):")
    assert oracle.caveat in by_oracle and "fold" not in by_oracle
    assert "on the same folds (where estimators.lasso.tune = cv)." in shared


def test_an_interval_is_described_only_where_it_exists():
    small, large, _ = section("dgp.n=4,20", metrics=["coverage"])["Methods"].splitlines()
    assert small.startswith("ols (where dgp.n = 4):") and "no residual df" in small
    assert "95% interval" not in small and "95% interval" in large


def test_parts_of_the_process_that_differ_say_where_they_hold():
    sweeps = ["dgp.beta.redraw=false,true", "dgp.intercept=0,2", "dgp.noise={kind:t},{snr:3}"]
    process = section(*sweeps)["Data-generating process"]
    assert "coefficients are fixed (where dgp.beta.redraw = " in process
    assert "slopes are redrawn in every replicate (where dgp.beta.redraw = " in process
    assert "The intercept is 2 (where dgp.intercept = 2)." in process
    student, normal = (line for line in process.splitlines() if line.startswith("Noise (where"))
    assert student.endswith("Here df = 5.0, sd = 1.") and normal.endswith("Here snr = 3.0.")


def test_random_numbers_are_shared_only_under_one_seed():
    shared = section("dgp.n=20,30", common_random_numbers=True)["Performance measures"]
    assert shared.endswith("Scenarios share their random numbers.")
    seeds = section("seed=1,2", common_random_numbers=True)["Performance measures"]
    assert seeds.endswith("Scenarios with the same seed share their random numbers.")


def test_a_normal_design_with_df_is_called_multivariate_t():
    assert "multivariate t" not in "".join(section("dgp.design=ar1").values())
    assert "multivariate t" in "".join(section("dgp.design={kind:ar1,df:5}").values())


def test_a_caveat_stands_beside_another_note():
    study = {"dgp": DGP, "replicates": 2, "report": False, "metrics": ["coverage"]}
    note = hd.run({**study, "estimators": {"lasso": {"tune": "oracle"}}}).summary.note[0]
    assert note.startswith("it has no interval") and note.endswith(oracle.caveat)
