"""Runs the command in its arguments, and writes what that used to descriptor 3, as JSON.

Node cannot ask for a child's usage. And a process starts with its parent's peak memory as its own,
so the parent must be small.
"""

import json
import os
import sys
import time

start = time.perf_counter()
os.set_inheritable(3, False)
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
report = {
    "seconds": time.perf_counter() - start,
    "cpuSeconds": usage.ru_utime + usage.ru_stime,
    "peakMemoryBytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
}
os.write(3, json.dumps(report).encode())
sys.exit(os.waitstatus_to_exitcode(status))
