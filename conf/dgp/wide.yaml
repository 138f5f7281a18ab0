# The sparse process with ten times as many columns as rows.
defaults: [sparse, _self_]
p: 1000
