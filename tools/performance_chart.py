"""Draws docs/performance.svg from the table of workloads in docs/performance.md."""

import html
import math
import pathlib
import re

DOCS = pathlib.Path(__file__).resolve().parent.parent / "docs"
ROW = re.compile(r"^\| `(\w+)/(\w+)` \|[^|]+\|[^|]+\| ([\d.]+)x \|", re.MULTILINE)

COLUMNS = [["precision", "kernels"], ["loops", "dense", "models"]]
COLUMN_WIDTH = 440
LABEL_WIDTH = 135
LINE_HEIGHT = 16
PIXELS_PER_DOUBLING = 29
TOP = 52
TICKS = (1, 2, 4, 8, 16, 32, 64, 128, 256)

Ratios = dict[str, list[tuple[float, str]]]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{html.escape(words)}</text>'


def bar(origin: int, y: int, name: str, ratio: float) -> list[str]:
    end = origin + PIXELS_PER_DOUBLING * math.log2(ratio)
    left, width = min(origin, end), max(abs(end - origin), 1)
    colour = "#2b6cb0" if ratio >= 1 else "#c53030"
    return [
        text(origin - 12, y, name, 'text-anchor="end"'),
        f'<rect x="{left:.0f}" y="{y - 10}" width="{width:.0f}" height="12" fill="{colour}"/>',
        text(left + width + 4, y, f"{ratio:.2f}x" if ratio < 10 else f"{math.floor(ratio)}x"),
    ]


def column(left: int, groups: list[str], ratios: Ratios, height: int) -> list[str]:
    origin = left + LABEL_WIDTH
    parts = []
    for tick in TICKS:
        x = origin + PIXELS_PER_DOUBLING * int(math.log2(tick))
        parts.append(f'<path d="M{x} {TOP}V{height - 8}" stroke="#e2e8f0"/>')
        parts.append(text(x, TOP - 5, str(tick), 'text-anchor="middle" fill="#718096"'))
    y = TOP
    for group in groups:
        y += LINE_HEIGHT
        parts.append(text(left + 8, y, group, 'font-weight="bold"'))
        for ratio, name in sorted(ratios[group], reverse=True):
            y += LINE_HEIGHT
            parts += bar(origin, y, name, ratio)
    return parts


def main() -> None:
    ratios: Ratios = {}
    for group, name, ratio in ROW.findall((DOCS / "performance.md").read_text()):
        ratios.setdefault(group, []).append((float(ratio), name))
    lines = max(sum(len(ratios[group]) + 1 for group in groups) for groups in COLUMNS)
    width, height = COLUMN_WIDTH * len(COLUMNS), TOP + (lines + 1) * LINE_HEIGHT
    title = "How many times as fast as XLA:CPU each workload runs (logarithmic scale)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
        ' font-family="sans-serif" font-size="11" fill="#1a202c">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        text(8, 22, title, 'font-size="14" font-weight="bold"'),
    ]
    for i, groups in enumerate(COLUMNS):
        parts += column(i * COLUMN_WIDTH, groups, ratios, height)
    (DOCS / "performance.svg").write_text("\n".join([*parts, "</svg>", ""]))


if __name__ == "__main__":
    main()
