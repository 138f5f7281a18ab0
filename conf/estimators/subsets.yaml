best_subset: {tune: bic}
forward: {tune: bic}
backward: {tune: bic}
stepwise: {tune: bic}
