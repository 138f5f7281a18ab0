ols: {}
ridge: {}
lasso: {}
elastic_net: {}
pcr: {}
pls: {}
