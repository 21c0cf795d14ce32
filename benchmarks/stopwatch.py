"""Runs the command in its arguments, then prints its seconds, CPU seconds and peak megabytes as stderr's last line.

It is a process of its own because a child's peak memory starts from its parent's, and the benchmark is large.
"""

import os
import sys
import time

started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - started
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"\n{seconds} {usage.ru_utime + usage.ru_stime} {peak_bytes / 1e6}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
