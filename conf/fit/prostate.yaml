question: Which method predicts log PSA best, when all tuning is done on the 67 training rows?
file: prostate
response: lpsa
train_column: train
estimators: [ols, ridge, lasso, elastic_net, relaxed_lasso, lar, stagewise, pcr, pls, best_subset, forward, backward, stepwise]
