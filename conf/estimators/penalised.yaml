ridge: {}
lasso: {}
lasso_1se: {}
elastic_net: {}
relaxed_lasso: {}
