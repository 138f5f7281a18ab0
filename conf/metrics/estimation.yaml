# @package _global_
metrics: [bias, variance, mse]
