"""The seconds and inertia of MiniBatchKMeans on a file of float32 rows: FILE WIDTH K."""

import json
import sys
import time

import numpy as np
from sklearn.cluster import MiniBatchKMeans

points = np.fromfile(sys.argv[1], np.float32).reshape(-1, int(sys.argv[2]))
start = time.perf_counter()
model = MiniBatchKMeans(int(sys.argv[3]), random_state=0).fit(points)
print(json.dumps({"seconds": time.perf_counter() - start, "inertia": float(model.inertia_)}))
