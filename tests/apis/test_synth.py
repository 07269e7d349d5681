import json
import sys
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

from mmship.apis.prepare import read_source
from mmship.cli import main
from mmship.datasets.prepared import read_prepared, write_prepared
from mmship.datasets.records import SPLITS, Instance, Record
from mmship.datasets.synthesis.splits import SplitSynthesis, is_simulated
from mmship.datasets.synthesis.weather import WEATHERS
from mmship.evaluation.metric import ShipMetric
from tests.datasets.synthesis.photos import record

# Each split has a class and a colour of its own, so that a ship which strays shows.
COLOURS = {'train': (30, 30, 200), 'val': (30, 170, 30), 'test': (200, 30, 30)}


def photos():
    return [
        record(number, split, COLOURS[split], split)
        for split, count in zip(SPLITS, (12, 6, 6), strict=True)
        for number in range(count)
    ]


def run(*arguments):
    return main(['synth', *map(str, arguments)])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob('*') if p.is_file()}


@pytest.fixture(scope='module')
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp('source')
    write_prepared(folder, SPLITS, photos())
    return folder


@pytest.fixture(scope='module')
def result(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp('result')
    assert run(source, folder) == 0
    return folder


def test_photos_keep_their_names_bytes_labels_and_splits(source, result):
    kept = {r.name: r for r in read_prepared(result).records if not is_simulated(r)}
    for photo in read_prepared(source).records:
        copy = kept.pop(photo.name)
        assert (copy.encoded(), copy.split, copy.weather) == (photo.encoded(), photo.split, 'clear')
        assert copy.instances == [replace(ship, occlusion=0) for ship in photo.instances]
    assert not kept


def test_ships_stay_in_their_own_split(result):
    for image in read_prepared(result).records:
        assert {ship.category for ship in image.instances} == {image.split}
        if image.weather == 'clear':
            ship = max(image.instances[1:] or image.instances, key=lambda ship: ship.area)
            colour = np.median(image.pixels()[ship.mask(image.height, image.width)], axis=0)
            assert colour.argmax() == np.argmax(COLOURS[image.split])


def test_the_defaults_reach_the_papers_mix(result):
    images = read_prepared(result).records
    ships = [ship for image in images for ship in image.instances]
    assert len(images) == 24 + 48 + 18
    assert Counter(image.weather for image in images)['clear'] == 72
    assert len(ships) / len(images) == pytest.approx(3.3, abs=0.25)
    assert np.mean([ship.area < 1024 for ship in ships]) == pytest.approx(0.26, abs=0.05)


def test_pycocotools_finds_the_labels_consistent(source, result):
    areas = {r.name[:-4]: r.instances[0].area for r in read_prepared(source).records}
    coco = COCO(result / 'annotations' / 'train.json')
    scenes = [image for image in coco.imgs.values() if 'occlusion' in image['file_name']]
    assert len(scenes) >= 24
    for image in scenes:
        ships = coco.imgToAnns[image['id']]
        masks = np.array([coco.annToMask(ship) for ship in ships])
        assert masks.sum(axis=0).max() == 1
        assert [ship['area'] for ship in ships] == masks.sum(axis=(1, 2)).tolist()
        assert [tuple(ship['bbox']) for ship in ships] == list(map(cv2.boundingRect, masks))
        whole = areas[image['file_name'].split('-')[-1][:-4]]
        assert 0 < ships[0]['occlusion'] == pytest.approx(1 - ships[0]['area'] / whole, abs=1e-6)


def test_weather_images_have_the_labels_of_a_clear_one(result):
    images = read_prepared(result).records
    clear = [image.instances for image in images if image.weather == 'clear']
    assert {image.weather for image in images} == {'clear', *WEATHERS}
    assert all(image.instances in clear for image in images)


def test_the_metric_reports_by_occlusion_level_and_by_weather(result):
    """A detector that is perfect, but blind in fog."""
    metric = ShipMetric(result / 'annotations' / 'train.json')
    metric.dataset_meta = {'classes': SPLITS}
    for image_id, image in enumerate(read_prepared(result, ['train']).records, 1):
        seen = [ship.bbox for ship in image.instances if image.weather != 'fog']
        boxes = np.reshape([(x, y, x + w, y + h) for x, y, w, h in seen], (-1, 4))
        found = {'bboxes': boxes, 'scores': np.ones(len(seen)), 'labels': np.zeros(len(seen), int)}
        metric.process(None, [{'img_id': image_id, 'pred_instances': found}])
    scores = metric.compute_metrics(metric.results)
    by_weather = [scores[f'weather/{kind}/bbox_mAP'] for kind in ('clear', 'fog', 'rain', 'snow')]
    assert by_weather == pytest.approx([1, 0, 1, 1])
    for level in 'none', 'light', 'moderate', 'heavy':
        assert 0.7 < scores[f'occlusion/{level}/bbox_mAP'] <= 1


def test_a_seed_gives_the_same_bytes_and_another_seed_does_not(source, result, tmp_path):
    assert run(source, tmp_path / 'again') == 0
    assert contents(tmp_path / 'again') == contents(result)
    assert run(source, tmp_path / 'again', '--seed', 1, '--overwrite') == 0
    labels = 'annotations/test.json'
    assert (tmp_path / 'again' / labels).read_bytes() != (result / labels).read_bytes()


def test_counts_are_exact_and_a_gan_replaces_only_its_kind(source, tmp_path, monkeypatch):
    stub = SimpleNamespace(
        load_weather_gan=lambda path: lambda im, rng: np.full_like(im, int(path.name))
    )
    monkeypatch.setitem(sys.modules, 'mmship.apis.weather_gan', stub)
    assert run(source, tmp_path, '--occlusion', 7, '--weather', 40, '--gan', 'rain=77') == 0
    images = read_prepared(tmp_path).records
    assert Counter(image.weather == 'clear' for image in images) == {True: 24 + 7, False: 40}
    assert all((image.pixels() == 77).all() == (image.weather == 'rain') for image in images)


def test_boxes_alone_get_weather_but_no_occlusion(tmp_path, capsys):
    boxes = photos()
    for photo in boxes:
        photo.instances[0].segmentation = None
    write_prepared(tmp_path / 'boxes', SPLITS, boxes)
    assert run(tmp_path / 'boxes', tmp_path / 'out') == 1
    assert 'all 24 ships' in capsys.readouterr().err
    assert run(tmp_path / 'boxes', tmp_path / 'out', '--occlusion', 0) == 0
    written = json.loads((tmp_path / 'out' / 'annotations' / 'train.json').read_text())
    assert len(written['images']) == 15
    assert not any('occlusion' in ship for ship in written['annotations'])


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        (['--occlusion', '-1'], 'must be from 0'),
        (['--weather', '2000000'], 'must be from 0'),
        (['--seed', '-1'], 'negative'),
        (['--gan', 'fog'], 'KIND=WEIGHTS'),
        (['--gan', 'hail=x'], 'not one of fog, rain, snow'),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(source, tmp_path, capsys, options, message):
    assert run(source, tmp_path / 'out', *options) == 1
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_nothing_is_overwritten_or_simulated_twice(source, result, tmp_path, capsys):
    for arguments, message in [
        ((source, result), 'already exists'),
        ((source, source, '--overwrite'), 'overlaps the source'),
        ((result, tmp_path / 'out'), 'already holds simulated'),
    ]:
        assert run(*arguments) == 1
        assert message in capsys.readouterr().err


def test_a_ship_is_not_pasted_into_its_own_photo(tmp_path, capsys):
    write_prepared(tmp_path / 'few', SPLITS, [p for p in photos() if p.name[-5] == '2'])
    assert run(tmp_path / 'few', tmp_path / 'out') == 1
    assert 'too few' in capsys.readouterr().err


def test_a_few_chance_side_views_do_not_make_a_set_suitable(tmp_path, capsys):
    pixels = np.zeros((16, 16, 3), np.uint8)
    blob = Instance.from_polygons('train', [[4, 4, 12, 6, 8, 12]], 16, 16)
    above = [Record(f'above{n}.png', pixels + n, 16, 16, [blob], SPLITS[n % 3]) for n in range(150)]
    write_prepared(tmp_path / 'above', SPLITS, above + photos()[:2])
    assert run(tmp_path / 'above', tmp_path / 'out') == 1
    assert 'too few (2 of 152)' in capsys.readouterr().err


def test_crowds_bad_weather_and_known_occlusion_are_respected():
    crowd, foggy, hidden, *plain = photos()[:6]
    crowd.instances[0].iscrowd = True
    foggy.weather = 'fog'
    hidden.instances[0].occlusion = 0.5
    split = SplitSynthesis([crowd, foggy, hidden, *plain], SPLITS)
    split.survey()
    assert [photo.name for photo in split.donor_photos] == [photo.name for photo in plain]
    added = [r for r in split.records(8, 13, WEATHERS, [0]) if is_simulated(r)]
    assert not any(r.name.endswith('train1.jpg') for r in added)
    assert [len(r.instances) for r in added if r.name.endswith('train0.jpg')] == [1]
    ship = next(r for r in added if 'occlusion' in r.name and 'train2' in r.name).instances[0]
    assert ship.occlusion == pytest.approx(1 - ship.area / (2 * hidden.instances[0].area), abs=1e-6)


def test_ship2s_valid_images_are_the_test_split_and_yield_scenes(real_data):
    ships, _ = read_source(real_data / 'ship2')
    valid = {path.name for path in (real_data / 'ship2' / 'valid' / 'images').iterdir()}
    assert {photo.name for photo in ships.split('test')} == valid
    split = SplitSynthesis(ships.split('val'), ships.classes)
    split.survey()
    images = list(split.records(60, 0, WEATHERS, [0]))
    scenes = [image for image in images if is_simulated(image)]
    assert len(split.stages) > 0.4 * len(split.photos)
    assert len(scenes) == 60
    assert all(any(ship.occlusion for ship in scene.instances) for scene in scenes)
