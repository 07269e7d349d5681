"""The summary of a data set: counts, and what reading it turned up."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmship.datasets.findings import Findings, printable
from mmship.datasets.pictures import save_preview, save_size_plots
from mmship.datasets.records import SPLITS, Record, ShipSet

_COLUMNS = ('images', 'ship_free', 'ships', 'with_mask', 'small', 'medium', 'large', 'crowds')


def _counts(records: Sequence[Record], classes: Sequence[str]) -> dict[str, Any]:
    everything = [instance for record in records for instance in record.instances]
    ships = [instance for instance in everything if not instance.iscrowd]
    sizes = Counter((ship.area >= 32**2) + (ship.area >= 96**2) for ship in ships)
    by_class = Counter(ship.category for ship in ships)
    return {
        'images': len(records),
        'ship_free': sum(not record.instances for record in records),
        'ships': len(ships),
        'with_mask': sum(ship.segmentation is not None for ship in ships),
        'small': sizes[0],
        'medium': sizes[1],
        'large': sizes[2],
        'crowds': len(everything) - len(ships),
        'classes': {name: by_class[name] for name in classes},
        'scenes': dict(Counter(record.scene for record in records if record.scene)),
        'weather': dict(Counter(record.weather for record in records if record.weather)),
    }


def summarise(ships: ShipSet, findings: Findings) -> dict[str, Any]:
    """Return the summary as plain data. Sizes are COCO's classes, by area."""
    return {
        'classes': list(ships.classes),
        'splits': {split: _counts(ships.split(split), ships.classes) for split in SPLITS},
        'notes': findings.notes,
        'counted': dict(findings.counted),
        'skipped': dict(findings.skipped),
    }


def format_summary(summary: dict[str, Any]) -> str:
    """Return the summary as text, with a few examples of each finding."""
    splits = summary['splits']
    lines = [' ' * 5 + ''.join(f'{name.replace("_", " "):>10}' for name in _COLUMNS)]
    lines += [f'{s:5}' + ''.join(f'{splits[s][name]:>10}' for name in _COLUMNS) for s in SPLITS]
    totals = (f'{n} ({sum(splits[s]["classes"][n] for s in SPLITS)})' for n in summary['classes'])
    lines += ['', f'Classes: {", ".join(totals)}']
    for split in SPLITS:
        if tags := splits[split]['scenes'] | splits[split]['weather']:
            shares = ', '.join(f'{count} {tag}' for tag, count in sorted(tags.items()))
            lines.append(f'Images in {split}: {shares}')
    lines += summary['notes']
    for title, key in ('Worth knowing', 'counted'), ('Skipped', 'skipped'):
        if summary[key]:
            lines += ['', f'{title}:']
        for reason, cases in summary[key].items():
            examples = ', '.join(cases[:3]) + ', ...' * (len(cases) > 3)
            lines.append(f'  {len(cases)} {reason}: {examples}')
    return '\n'.join(map(printable, lines))


def write_summary(folder: Path, ships: ShipSet, findings: Findings) -> dict[str, Any]:
    """Write the summary, the preview sheet and the plots into ``folder``; return the summary."""
    summary = summarise(ships, findings)
    (folder / 'summary.json').write_text(json.dumps(summary, indent=1) + '\n')
    (folder / 'summary.txt').write_text(format_summary(summary) + '\n', encoding='utf-8')
    save_preview(folder / 'preview.jpg', ships)
    save_size_plots(folder / 'sizes.png', ships)
    return summary
