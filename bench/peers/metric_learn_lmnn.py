"""Time metric-learn's LMNN, in its own environment, for as many steps as akic takes."""

import json
import sys
import time

import numpy as np
from metric_learn import LMNN
from sklearn.neighbors import KNeighborsClassifier

x, z, y, w = np.load(sys.argv[1]).values()
started = time.perf_counter()
learner = LMNN(n_neighbors=3, max_iter=100, random_state=0).fit(x, y)
seconds = time.perf_counter() - started
accuracy = KNeighborsClassifier(3).fit(learner.transform(x), y).score(learner.transform(z), w)
print(json.dumps({"seconds": round(seconds, 2), "accuracy": accuracy}))
