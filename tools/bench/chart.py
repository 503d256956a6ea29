"""The speed ratios as an SVG chart. It has no background, and its colours suit light and dark."""

import math
import statistics
from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape

from bench.runtimes import OPENVINO, ORT

# Each has a contrast of over 3.5 with white, and with the near-black of a dark page.
INK = "#747d88"
SERIES = {ORT: ("ONNX Runtime", "#2f81f7"), OPENVINO: ("OpenVINO", "#c9690c")}
WIDTH = 760
LEFT, RIGHT, TOP = 190, 710, 84
ROW, BAR = 36, 13

# For each row and peer, the ratio of each round.
Ratios = Mapping[str, Mapping[str, Sequence[float]]]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR}" rx="2" fill="{colour}"/>'


def draw(rows: Ratios, conditions: str) -> str:
    """A bar for each median."""
    medians = {
        name: {peer: statistics.median(each) for peer, each in peers.items()}
        for name, peers in rows.items()
    }
    most = max(1.0, *(ratio for peers in medians.values() for ratio in peers.values()))
    step = 0.5 * math.ceil(most / 4)
    ticks = math.ceil(most / step)
    unit = (RIGHT - LEFT) / (ticks * step)
    bottom = TOP + ROW * len(rows)

    title = "Tenon's speed over each peer's; above 1, Tenon is faster"
    parts = [
        f"<title>{title}</title>",
        text(8, 20, title, 'font-size="16" font-weight="600"'),
        text(8, 40, conditions),
    ]
    for index, (label, colour) in enumerate(SERIES.values()):
        x = LEFT + 170 * index
        parts += [box(x, 55, BAR, colour), text(x + BAR + 6, 66, f"over {label}")]
    for value in sorted({1.0, *(tick * step for tick in range(ticks + 1))}):
        x_tick = LEFT + value * unit
        stroke = f'stroke="{INK}" stroke-opacity="{1 if value == 1 else 0.2}"'
        parts.append(f'<path d="M{x_tick:.1f} {TOP - 6}V{bottom}" {stroke}/>')
        parts.append(text(x_tick, bottom + 16, f"{value:g}", 'text-anchor="middle"'))
    for index, (name, peers) in enumerate(medians.items()):
        top = TOP + ROW * index
        parts.append(text(LEFT - 10, top + BAR + 5, name, 'text-anchor="end"'))
        for place, (peer, (_, colour)) in enumerate(SERIES.items()):
            if peer not in peers:
                continue
            y, length = top + place * (BAR + 1), peers[peer] * unit
            parts.append(box(LEFT, y, length, colour))
            # Past the line at 1, so that it never crosses a figure.
            x_figure = LEFT + max(length, unit) + 5
            parts.append(text(x_figure, y + BAR - 2, f"{peers[peer]:.2f}", 'font-size="12"'))
    size = f'width="{WIDTH}" height="{bottom + 26}" viewBox="0 0 {WIDTH} {bottom + 26}"'
    font = f'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
    return "\n".join([head, *parts, "</svg>\n"])
