# Zou and Hastie (2005), example 2.
defaults: [zou_hastie_1, _self_]
beta: [0.85, 0.85, 0.85, 0.85, 0.85, 0.85, 0.85, 0.85]
