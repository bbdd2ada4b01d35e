"""Times each case at its usual size and at ten times it. benches/interfaces/run starts this."""

import argparse
import random
import statistics
import timeit

from callers import service
from cases import CASES, Case


def median_ms(case: Case, size: int, repeats: int) -> float:
    action = case.prepare(size)
    service.close()  # The service may have closed it while a large input was being built.
    _warm_up, *seconds = timeit.repeat(action, number=1, repeat=repeats + 1)
    return statistics.median(seconds) * 1000


parser = argparse.ArgumentParser(prog="benches/interfaces/run")
parser.add_argument("--repeats", type=int, default=5, help="timed calls at each size (default 5)")
parser.add_argument("--only", default="", help="text in the interface or feature, such as PHP")
flags = parser.parse_args()
random.seed(0)

print("| Interface | Feature | Usual size | Median ms | At ten times | Ratio |")
print("|---|---|---|--:|--:|--:|")
for case in CASES:
    if flags.only in f"{case.interface} {case.feature}":
        usual, large = (median_ms(case, case.usual * times, flags.repeats) for times in (1, 10))
        name = f"{case.interface} | {case.feature} | {case.usual:,} {case.unit}"
        print(f"| {name} | {usual:,.1f} | {large:,.1f} | {large / usual:.1f} |", flush=True)
