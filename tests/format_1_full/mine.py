import numpy as np


def halved(X, y):
    return np.linalg.lstsq(np.insert(X, 0, 1, axis=1), y)[0] / 2
