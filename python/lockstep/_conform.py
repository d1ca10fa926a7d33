"""The conformance suite."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._device import DeviceLike, as_device
from ._errors import BAD_MERGE, BAD_OPTION, InputError
from ._state import Stored
from ._values import LARGEST_U64, brief, choice, whole


@dataclass(frozen=True)
class ConformReport(Stored):
    """What some shards of the suite gave. Conforming devices have the same `digest` for the same `options`.

    `cases` and `programs` count those that were right. `failures` and `refused` are as in `lockstep conform
    --json`. `devices` names the device of each of the `shards`, and `seconds` is the sum of their times.
    """

    cases: int
    programs: int
    digest: str
    failures: tuple[dict[str, Any], ...]
    refused: tuple[dict[str, Any], ...]
    warnings: tuple[str, ...]
    devices: tuple[str, ...]
    shards: tuple[int, ...]
    shard_count: int
    options: dict[str, Any]
    seconds: float

    @property
    def passed(self) -> bool:
        """Nothing failed, and something ran."""
        return not self.failures and self.cases + self.programs > 0

    def __bool__(self) -> bool:
        return self.passed

    @staticmethod
    def merge(reports: Iterable[ConformReport]) -> ConformReport:
        """The report of all these shards of one run.

        With every shard, its digest is that of the unsharded run.
        """
        parts = sorted(reports, key=lambda part: part.shards)
        ran = sorted(pair for part in parts for pair in zip(part.shards, part.devices, strict=True))
        shards = tuple(shard for shard, _ in ran)
        if not parts or any(
            (part.options, part.shard_count) != (parts[0].options, parts[0].shard_count) for part in parts
        ):
            raise InputError(
                BAD_MERGE, "there are no reports, or their options differ", "merge the shards of one run."
            )
        if len(set(shards)) != len(shards):
            raise InputError(
                BAD_MERGE, "a shard is there twice, so its digest would cancel", "merge each shard once."
            )
        return ConformReport(
            cases=sum(part.cases for part in parts),
            programs=sum(part.programs for part in parts),
            digest=f"{functools.reduce(operator.xor, (int(part.digest, 16) for part in parts)):032x}",
            failures=tuple(failure for part in parts for failure in part.failures),
            refused=tuple(refusal for part in parts for refusal in part.refused),
            warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
            devices=tuple(device for _, device in ran),
            shards=shards,
            shard_count=parts[0].shard_count,
            options=parts[0].options,
            seconds=sum(part.seconds for part in parts),
        )


def conform(
    device: DeviceLike = "auto",
    *,
    level: Literal["quick", "full"] = "quick",
    seed: int = 1,
    ops: str | Iterable[str] = "*",
    programs: int | None = None,
    first_program: int = 0,
    shard: tuple[int, int] = (1, 1),
    threads: int = 0,
) -> ConformReport:
    """Checks that a device gives the bytes that the language defines, as `lockstep conform` does.

    No file is written.

    `ops` lists globs of ids. `shard=(i, n)` runs share i of n, counted from 1.
    """
    import json

    checked = as_device(device)._fixed()
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise InputError(BAD_OPTION, f"`shard` cannot be {brief(shard)}", "pass `(i, n)`, as in `(1, 4)`.")
    shard_count = whole(shard[1], "shard[1]", 1)
    report = json.loads(
        _native.conform(
            checked._native,
            bool(choice(level, "level", ("quick", "full"))),
            whole(seed, "seed", most=LARGEST_U64),
            ops if isinstance(ops, str) else ",".join(ops),
            None if programs is None else whole(programs, "programs"),
            whole(first_program, "first_program"),
            whole(shard[0], "shard[0]", 1, shard_count),
            shard_count,
            whole(threads, "threads", most=4096) or checked.threads,
        )
    )
    asked = ("suite_version", "level", "seed", "ops", "first_program")
    return ConformReport(
        **{name: report[name] for name in ("cases", "programs", "digest", "shard_count", "seconds")},
        failures=tuple(report["failures"]),
        refused=tuple(report["refused"]),
        warnings=tuple(report["warnings"]),
        devices=(report["device"],),
        shards=(report["shard"],),
        options={name: report[name] for name in asked} | {"programs": programs},
    )
