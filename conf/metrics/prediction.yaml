# @package _global_
metrics: [risk, in_sample_risk, relative_test_error, pve]
