import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from mmship.apis import test as scoring
from mmship.apis.config import load_config
from mmship.apis.prepare import prepare
from mmship.cli import main
from mmship.runtime.model_config import portable
from mmship.runtime.weights import load_model
from mmship.runtime.zoo import CONFIGS, shipped_configs, shipped_weights

ROOT = Path(__file__).parents[2]


def test_the_index_and_the_command_list_every_config(capsys):
    metafiles = yaml.safe_load((ROOT / 'model-index.yml').read_text())['Import']
    listed = [m for f in metafiles for m in yaml.safe_load((ROOT / f).read_text())['Models']]
    expected = {f'configs/{path.relative_to(CONFIGS)}' for path in shipped_configs().values()}
    assert {model['Config'] for model in listed} == expected
    assert main(['models']) == 0
    printed = capsys.readouterr().out
    assert {model['Name'] for model in listed} <= set(printed.split())


@pytest.mark.parametrize('name', ['msa-det', 'maf-ordnet'])
def test_shipped_weights_open_and_their_card_names_their_config(name):
    _, card = load_model(name)
    config = card.training['config']
    card.model['test_cfg'].pop('masks', None)  # How masks are handed over changes no score.
    assert card.model == portable(load_config(config).model)
    assert config in shipped_weights()[name].with_suffix('.md').read_text()


def test_the_shipped_detector_scores_what_its_card_says(real_data, tmp_path):
    prepare(real_data / 'ssdd', tmp_path / 'data', dataset='ssdd')
    metrics = scoring.test('msa-det', 'msa-det', tmp_path / 'data', tmp_path / 'test')
    card = shipped_weights()['msa-det'].with_suffix('.md').read_text()
    stated = re.search(r'\| All 232 \| ([\d.]+) \| ([\d.]+) ', card).groups()
    scores = [100 * metrics[key] for key in ('coco/bbox_mAP', 'coco/bbox_mAP_50')]
    assert scores == pytest.approx([float(value) for value in stated], abs=0.15)


def test_a_checkout_that_is_not_the_installed_copy_finds_its_own_configs(tmp_path):
    skipped = shutil.ignore_patterns('.mim', 'weights', '__pycache__')
    for folder in ('mmship', 'configs'):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=skipped)
    code = 'from mmship.runtime.zoo import find_config; print(find_config("yolo11n"), end="")'
    found = Path(subprocess.check_output([sys.executable, '-c', code], cwd=tmp_path, text=True))
    assert found.is_relative_to(tmp_path.resolve()) and found.is_file()
