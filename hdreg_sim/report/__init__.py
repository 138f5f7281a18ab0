"""Tables and figures for people, from the result tables. Computes no statistic."""
