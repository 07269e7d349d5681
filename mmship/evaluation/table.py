"""Scores as a table for the terminal."""

import re

COLUMNS = {
    'mAP': 'AP',
    'mAP_50': 'AP50',
    'mAP_75': 'AP75',
    'mAP_s': 'APs',
    'mAP_m': 'APm',
    'mAP_l': 'APl',
    'precision': 'P',
    'recall': 'R',
    'f1': 'F1',
}
KINDS = {'bbox': 'Boxes', 'segm': 'Masks'}


def format_scores(metrics: dict) -> str:
    """Lay out ``ShipMetric``'s result in percent, a row a subset, with its settings below.

    A dash marks a figure that is absent. Keys that are not the metric's are passed over.
    """
    tables: dict[str, dict[str, dict[str, float]]] = {}
    for key, value in metrics.items():
        if found := re.fullmatch(r'coco/(?:(.+)/)?(bbox|segm)_(\w+)', key):
            subset, kind, figure = found.groups()
            name = (subset or 'all').replace('/', ': ', 1)
            tables.setdefault(kind, {}).setdefault(name, {})[figure] = value

    width = max((max(len(name), 5) for rows in tables.values() for name in rows), default=0)
    lines = []
    for kind, rows in tables.items():
        lines.append(KINDS[kind].ljust(width) + ''.join(f'{c:>7}' for c in COLUMNS.values()))
        for name, row in rows.items():
            cells = (f'{100 * row[key]:.1f}' if key in row else '-' for key in COLUMNS)
            lines.append(name.ljust(width) + ''.join(f'{cell:>7}' for cell in cells))
    if 'coco/max_dets' in metrics:
        lines.append(
            f'{metrics["coco/images"]:.0f} images; at most {metrics["coco/max_dets"]:.0f} '
            'detections an image and class; '
            f'P, R and F1 at IoU 0.5 and score >= {metrics["coco/score_thr"]:g}'
        )
    return '\n'.join(lines)
