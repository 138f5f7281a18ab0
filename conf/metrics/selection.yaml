# @package _global_
metrics: [size, true_positives, fdr, f1, exact_recovery, selection_rate]
