"""Draws the benchmark's ratios as a chart. Reads the output of `lockstep-bench --json`, and prints SVG."""

import json
import math
import sys
from dataclasses import dataclass
from html import escape

LABEL_WIDTH, PLOT_WIDTH, PEER_WIDTH, LINE = 200, 480, 200, 17
LEAST_POWER, MOST_POWER = -3, 5
FASTER, SLOWER, INK, RULE = "#2b6cb0", "#c05621", "#1a202c", "#cbd5e0"


@dataclass
class Bar:
    workload: str
    peer: str
    ratio: float


def position(ratio: float) -> float:
    power = min(max(math.log2(ratio), LEAST_POWER), MOST_POWER)
    return LABEL_WIDTH + PLOT_WIDTH * (power - LEAST_POWER) / (MOST_POWER - LEAST_POWER)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def line(x: float, top: float, bottom: float, colour: str) -> str:
    return f'<path d="M{x:.1f} {top:.0f}V{bottom:.0f}" stroke="{colour}"/>'


def draw_bar(bar: Bar, y: float) -> list[str]:
    left, right = sorted((position(1), position(bar.ratio)))
    width = max(right - left, 1)
    colour = FASTER if bar.ratio >= 1 else SLOWER
    return [
        text(LABEL_WIDTH - 8, y, bar.workload, 'text-anchor="end"'),
        f'<rect x="{left:.1f}" y="{y - 10:.0f}" width="{width:.1f}" height="11" fill="{colour}"/>',
        text(LABEL_WIDTH + PLOT_WIDTH + 8, y, f"{bar.ratio:.2f} times {bar.peer}"),
    ]


def draw(bars_by_device: dict[str, list[Bar]]) -> str:
    shapes = []
    y = 3 * LINE
    for device, bars in bars_by_device.items():
        y += LINE + 6
        shapes.append(text(8, y, device, 'font-weight="bold"'))
        for bar in bars:
            y += LINE
            shapes += draw_bar(bar, y)
    frame = [text(8, LINE, "Lockstep's speed as a multiple of its peer's. Bars to the right are faster.")]
    for power in range(LEAST_POWER, MOST_POWER + 1):
        x = position(2**power)
        frame += [
            line(x, 3 * LINE, y + 6, RULE),
            text(x, 3 * LINE - 4, f"{2**power:g}", 'text-anchor="middle"'),
        ]
    size = f'width="{LABEL_WIDTH + PLOT_WIDTH + PEER_WIDTH}" height="{y + LINE}"'
    font = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([head, f'<rect {size} fill="white"/>', *frame, *shapes, "</svg>"])


def main() -> None:
    bars_by_device: dict[str, list[Bar]] = {}
    for row in json.load(sys.stdin)["rows"]:
        # A row without a target is a comparison with a second peer.
        if row["ratio"] is not None and row["least_ratio"] > 0:
            bar = Bar(row["workload"], row["peer"], row["ratio"])
            bars_by_device.setdefault(row["device"].split(":")[0], []).append(bar)
    print(draw(dict(sorted(bars_by_device.items()))))


if __name__ == "__main__":
    main()
