"""The manual, the cards and the metafiles repeat the files in results/, and nothing else."""

import csv
import re
from pathlib import Path

import pytest
import yaml

from mmship.runtime.zoo import find_config

ROOT = Path(__file__).parents[1]
FILES = {
    file.name: list(csv.DictReader(file.read_text().splitlines()))
    for file in sorted(ROOT.glob('results/*.csv'))
}
ROWS = FILES['scores.csv']
COMPARISONS = [name for name, rows in FILES.items() if rows[0].get('split') == 'test']
SHIPPED = [row for row in ROWS if row['shipped_as']]
MODELS = {
    model['Name']: model
    for file in ROOT.glob('configs/*/metafile.yml')
    for model in yaml.safe_load(file.read_text())['Models']
}
FIGURES = ('box_ap', 'box_ap50', 'mask_ap', 'mask_ap50')


def table_of(name):
    """The header and rows of the table in the first section of the page that links to a file."""
    sections = re.split('^## ', (ROOT / 'docs/results.md').read_text(), flags=re.MULTILINE)
    lines = next(s for s in sections if f'(../results/{name})' in s).splitlines()
    return [[cell.strip() for cell in line.split('|')[1:-1]] for line in lines if line[:2] == '| ']


def cells(row):
    """What the page may say of a comparison's row, by column."""

    def figure(key, unit=100, form='.1f'):
        return format(float(row[key]) * unit, form) if row.get(key) else '-'

    interval = [figure(key, form='+.1f') for key in ('delta', 'delta_low', 'delta_high')]
    return {
        'Model': f'`{row["model"]}`' + ' †' * ('cut by the minutes' in row['remarks']),
        'Box AP': figure('coco/bbox_mAP'),
        'Box AP50': figure('coco/bbox_mAP_50'),
        'Inshore AP': figure('coco/inshore/bbox_mAP'),
        'Mask AP': figure('coco/segm_mAP'),
        'Mask AP50': figure('coco/segm_mAP_50'),
        'ΔAP': '{} [{}, {}]'.format(*interval) if row.get('delta') else '-',
        'Params, M': figure('parameters', 1e-6),
        'GFLOPs': figure('gflops', 1),
        'Epochs': figure('epochs', 1, '.2g'),
    }


def headline(row):
    kind = 'mask' if row['mask_ap'] else 'box'
    return row[f'{kind}_ap'], row[f'{kind}_ap50']


def test_the_results_page_lists_every_scoring():
    keys = ('run', 'data', *FIGURES, 'train_minutes')
    assert table_of('scores.csv')[1:] == [[row[key] or '-' for key in keys] for row in ROWS]
    assert all(row[key] for row in ROWS for key in ('command', 'seed', 'hardware', 'versions'))


def test_the_results_page_lists_the_runs_on_pasting():
    keys = ('run', 'val_ap', 'val_ap50', 'hrsid_ap50')
    assert table_of('pasting.csv')[1:] == [[r[key] for key in keys] for r in FILES['pasting.csv']]


@pytest.mark.parametrize('name', COMPARISONS)
def test_the_results_page_lists_every_row_of_a_comparison(name):
    header, *listed = table_of(name)
    rows = [row for row in FILES[name] if row['status'] != 'quoted only']
    assert listed == [[cells(row)[column] for column in header] for row in rows]
    assert all(row[key] for row in rows for key in ('command', 'seeds', 'hardware', 'versions'))


@pytest.mark.parametrize('row', SHIPPED, ids=lambda row: row['data'])
def test_the_readme_the_card_and_the_metafile_of_shipped_weights_agree(row):
    for page in ('README.md', f'mmship/weights/{row["shipped_as"]}.md'):
        assert '| {} | {} |'.format(*headline(row)) in (ROOT / page).read_text(), page
    weights = f'mmship/weights/{row["shipped_as"]}.safetensors'
    models = [model for model in MODELS.values() if model.get('Weights') == weights]
    (result,) = (r for model in models for r in model['Results'] if r['Dataset'] == row['data'])
    assert list(result['Metrics'].values()) == [float(headline(row)[0])]


def test_the_metafiles_agree_with_the_runs_of_the_papers_recipe():
    for row in FILES['ssdd-paper.csv']:
        (result,) = MODELS[find_config(row['config']).stem]['Results']
        assert result['Metrics'] == {'box AP': float(cells(row)['Box AP'])}
