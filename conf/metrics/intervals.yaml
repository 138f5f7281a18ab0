# @package _global_
metrics: [coverage, width, power, model_se]
