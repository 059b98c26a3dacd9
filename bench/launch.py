"""Runs a command, then prints its seconds and peak megabytes on standard error."""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"\n{time.perf_counter() - start} {peak_bytes / 1e6}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
