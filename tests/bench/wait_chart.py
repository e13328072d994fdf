"""Draws the results of wait.py as bars: a panel for each measure, a group for each trace."""

from html import escape

COLOURS = ["#9aa5b1", "#d9dee4", "#77aadd", "#1f6f5c"]
LEFT, TOP, PANEL, BAR, GAP = 90, 64, 250, 14, 14


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{more}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 2}" fill="{colour}"/>'


def draw(panels: dict[str, dict[str, list[float]]], rules: list[str]) -> str:
    """`panels` has, by measure and by trace, a value for each rule."""
    parts, group = [], len(rules) * BAR + GAP
    for number, rule in enumerate(rules):
        parts += [box(LEFT + number * 170, 12, BAR, COLOURS[number]),
                  text(LEFT + number * 170 + 20, 22, rule)]
    for column, (title, traces) in enumerate(panels.items()):
        x, most = LEFT + column * PANEL, max(max(values) for values in traces.values())
        parts.append(text(x, TOP - 12, title, ' font-weight="bold"'))
        for row, (trace, values) in enumerate(traces.items()):
            if column == 0:
                parts.append(text(12, TOP + row * group + 2 * BAR + 3, trace))
            for number, value in enumerate(values):
                y, width = TOP + row * group + number * BAR, value / most * (PANEL - 60)
                parts += [box(x, y, width, COLOURS[number]),
                          text(x + width + 4, y + 10, f"{value:.2f}", ' font-size="11"')]
    height = TOP + group * max(map(len, panels.values()))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + len(panels) * PANEL}" '
        f'height="{height}" font-family="sans-serif" font-size="12" fill="#1f2933">',
        '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
