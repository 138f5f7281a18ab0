from hdreg_sim.estimators.fit import fit_arrays
from hdreg_sim.estimators.fitting import build_estimator
from hdreg_sim.settings import parse
def fit(X,y,method="ols",*,seed=1,validation=None,mean=None,**settings):
    return fit_arrays(X,y,parse(lambda s: build_estimator(method,s),settings),seed,validation,mean)
