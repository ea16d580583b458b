"""A stacked bar for each measurement: how the array spends its cycles."""

from benchmarks.cycles import CAVEAT, WAITS, Measurement

COLOURS = ("#2b6cb0", "#a9c8e8", "#dd8452", "#55a868", "#c44e52", "#8c8c8c")
LEFT, BAR, ROW = 290, 510, 26


def shares(row: Measurement) -> list[float]:
    waits = [cycles / row.cycles for cycles in row.waits.values()]
    return [row.utilization, 1 - row.utilization - sum(waits), *waits]


def svg(rows: list[Measurement]) -> str:
    height = ROW * (len(rows) + 3)
    parts = [f'<rect width="{LEFT + BAR + 20}" height="{height}" fill="white"/>']
    for index, row in enumerate(rows):
        x, y = float(LEFT), 10 + ROW * index
        parts.append(f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{row.label}</text>')
        for share, colour in zip(shares(row), COLOURS, strict=True):
            parts.append(f'<rect x="{x:.1f}" y="{y}" width="{share * BAR:.1f}" height="20" fill="{colour}"/>')
            x += share * BAR
        parts.append(f'<text x="{LEFT + 6}" y="{y + 14}" fill="white">{row.utilization:.1%}</text>')
    names = ("Useful products", "Empty lanes", *WAITS)
    for index, (name, colour) in enumerate(zip(names, COLOURS, strict=True)):
        x, y = 40 + 130 * index, height - 2 * ROW
        parts.append(f'<rect x="{x}" y="{y}" width="12" height="12" fill="{colour}"/>')
        parts.append(f'<text x="{x + 17}" y="{y + 11}">{name}</text>')
    parts.append(f'<text x="40" y="{height - 14}" fill="#555">{CAVEAT}</text>')
    size = f'width="{LEFT + BAR + 20}" height="{height}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, *parts, "</svg>\n"])
