"""How both sides are timed, and the table. Both follow the C++ benchmark's, in bench/harness."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
LINE = "{:<34} {:<9} {:>9} {:>15}  {:<16} {:>9} {:>7}  {:<10} {}"


def seconds_of(work: Callable[[], object], reset: Callable[[], object] | None = None) -> float:
    if reset:
        reset()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def wait_until_idle() -> None:
    """Sleeps until no thread of this process runs, since thread pools spin for a while after work."""
    for _ in range(40):
        before = time.process_time()
        time.sleep(0.012)
        if time.process_time() - before < 0.001:
            return


def median_seconds(work: Callable[[], object], reset: Callable[[], object] | None = None) -> float:
    """Compiles, warms up, and gives the median of at least three runs, and of as many as fit in 0.2 s.

    `reset` comes before each run, and is not timed.
    """
    wait_until_idle()
    spent = seconds_of(work, reset)
    while spent < 0.03:
        spent += seconds_of(work, reset)
    runs: list[float] = []
    spent = 0
    while spent < 0.2 or len(runs) < 3:
        runs.append(seconds_of(work, reset))
        spent += runs[-1]
    return statistics.median(runs)


def require_correct(holds: object, what: str) -> None:
    if not holds:
        raise RuntimeError(f"{what} is wrong")


def rate(count: float, seconds: float, unit: str) -> str:
    per_second = count / seconds
    scale, prefix = next((pair for pair in PREFIXES if per_second >= pair[0]), (1, ""))
    return f"{per_second / scale:.1f} {prefix}{unit}/s"


def quantity(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.2f} us"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.2f} s"


@dataclass
class Row:
    """One comparison, in seconds. A ratio above 1 is in Lockstep's favour."""

    workload: str
    ours: float
    note: str = ""
    peer: str = ""
    theirs: float | None = None  # None if the peer is missing.
    least_ratio: float = 0
    limit: float = 0
    remark: str = ""

    def ratio(self) -> float | None:
        return None if self.theirs is None else self.theirs / self.ours

    def meets_target(self) -> bool | None:
        ratio = self.ratio()
        if self.limit:
            return self.ours <= self.limit
        return ratio >= self.least_ratio if self.least_ratio and ratio is not None else None

    def line(self, device: str) -> str:
        theirs = quantity(self.theirs) if self.theirs is not None else "missing" if self.peer else ""
        ratio = "" if self.theirs is None else f"{self.ratio():.2f}x"
        target = f">= {self.least_ratio:.2f}x" if self.least_ratio else ""
        target = f"<= {quantity(self.limit)}" if self.limit else target
        verdict = {True: "met", False: "MISSED", None: self.remark}[self.meets_target()]
        cells = (
            self.workload,
            device,
            quantity(self.ours),
            self.note,
            self.peer,
            theirs,
            ratio,
            target,
            verdict,
        )
        return LINE.format(*cells).rstrip()


@dataclass
class Table:
    as_json: bool
    rows: list[tuple[str, Row]] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)
    missing_devices: list[dict[str, str]] = field(default_factory=list)

    def add(self, device: str, row: Row) -> None:
        self.rows.append((device, row))
        if self.as_json:
            return
        if len(self.rows) == 1:
            print(
                LINE.format(
                    "workload", "device", "ours", "", "peer", "theirs", "ratio", "target", ""
                ).rstrip()
            )
        print(row.line(device), flush=True)

    def add_failure(self, workload: str, device: str, message: str) -> None:
        self.failures.append({"workload": workload, "device": device, "message": message})
        print(f"{workload} on {device} FAILED: {message}", file=sys.stderr)

    def finish(self) -> bool:
        """Prints what is left, and tells whether every workload ran and gave the right result."""
        if self.as_json:
            rows = [
                asdict(row)
                | {"device": device, "unit": "seconds", "ratio": row.ratio(), "met": row.meets_target()}
                for device, row in self.rows
            ]
            report = {"rows": rows, "failures": self.failures, "missing_devices": self.missing_devices}
            print(json.dumps({"version": 1} | report, indent=2))
        else:
            for missing in self.missing_devices:
                print(f"{missing['device']} is missing: {missing['reason']}")
        return not self.failures


@dataclass(frozen=True)
class Run:
    """What a workload is given."""

    device: str
    threads: int
    is_small: bool
    table: Table

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    def add(self, row: Row) -> None:
        self.table.add(self.device, row)
