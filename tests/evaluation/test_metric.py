"""ShipMetric against pycocotools, on seeded random ships and detections."""

import copy
import json
import socket

import numpy as np
import pytest
import torch
from mmengine.evaluator import Evaluator
from mmengine.structures import BaseDataElement, InstanceData
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmship.errors import UserError
from mmship.evaluation.metric import format_scores

HEIGHT, WIDTH = 150, 190
CLASSES = ('tug', 'cargo', 'absent')
CATEGORY_IDS = {'cargo': 1, 'absent': 2, 'tug': 3}


def random_box(rng):
    """Corners on a coarse grid, so that equal IoUs and areas on a size limit do occur."""
    width, height = rng.choice([8, 16, 32, 32, 48, 96, 120], 2)
    x, y = rng.integers(0, [(WIDTH - width) // 8 + 1, (HEIGHT - height) // 8 + 1]) * 8
    return np.array([x, y, x + width, y + height])


def box_mask(box):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    x0, y0, x1, y1 = np.clip(box, 0, None).astype(int)
    mask[y0:y1, x0:x1] = True
    mask[y0 : (3 * y0 + y1) // 4, x0 : (x0 + x1) // 2] = False
    return mask


def segmentation(box, form):
    x0, y0, x1, y1 = box.tolist()
    if form == 0:
        return [[x0, y0, x1, y0, x1, y1], [x0, y0 + 2, x1 - 2, y1, x0, y1]]
    if form == 1:
        encoded = rle.encode(np.asfortranarray(box_mask(box), np.uint8))
        return dict(size=encoded['size'], counts=encoded['counts'].decode())
    pixels = np.r_[False, box_mask(box).ravel('F')]
    counts = np.diff(np.r_[0, np.flatnonzero(np.diff(pixels)), HEIGHT * WIDTH])
    return dict(size=[HEIGHT, WIDTH], counts=counts.tolist())


def random_case(seed, ship_counts=(0, 1, 2, 3, 5, 8, 8, 12, 4, 0, 6)):
    """Return a COCO data set and the data samples of a middling detector."""
    rng = np.random.default_rng(seed)
    images, annotations, samples = [], [], []
    for image_id, count in enumerate(ship_counts, 1):
        scene, weather = ['inshore', 'offshore'][image_id % 2], ['fog', 'clear', 'rain'][count % 3]
        images.append(dict(id=image_id, height=HEIGHT, width=WIDTH, scene=scene, weather=weather))
        found = [(random_box(rng), rng.integers(3)) for _ in range(rng.integers(5))]
        for _ in range(count):
            box, label = random_box(rng), int(rng.random() < 0.9)
            size = (box[2:] - box[:2]).tolist()
            annotations.append(
                dict(
                    id=len(annotations) + 1,
                    image_id=image_id,
                    category_id=CATEGORY_IDS[CLASSES[label]],
                    bbox=box[:2].tolist() + size,
                    area=size[0] * size[1],
                    iscrowd=int(rng.random() < 0.1),
                    segmentation=segmentation(box, rng.integers(3)),
                    occlusion=rng.choice([0, 0.1, 0.25, 0.4, 0.5, 0.8]),
                )
            )
            found += [(box + rng.integers(-1, 2, 4) * 2, label) for _ in range(rng.integers(4))]
        boxes = np.array([box for box, _ in found]).reshape(-1, 4)
        masks = np.array([box_mask(box) for box in boxes]).reshape(-1, HEIGHT, WIDTH)
        predicted = InstanceData(
            bboxes=torch.tensor(boxes).float(),
            scores=torch.tensor(rng.integers(1, 17, len(found)) / 16).float(),
            labels=torch.tensor([label for _, label in found]).long(),
            masks=torch.tensor(masks).bool(),
        )
        samples.append(BaseDataElement(metainfo=dict(img_id=image_id), pred_instances=predicted))
    categories = [dict(id=i, name=name) for name, i in CATEGORY_IDS.items()]
    coco = dict(images=images, annotations=annotations, categories=categories)
    return coco, [samples[i] for i in rng.permutation(len(samples))]


def evaluate(folder, coco, samples, size=None, classes=CLASSES, **settings):
    ann_file = folder / 'val.json'
    ann_file.write_text(json.dumps(coco))
    evaluator = Evaluator(dict(type='mmship.ShipMetric', ann_file=ann_file, **settings))
    evaluator.dataset_meta = dict(classes=classes)
    evaluator.process(samples)
    return evaluator.evaluate(size or len(samples))


def coco_results(samples, kind):
    results = []
    for sample in samples:
        for one in sample.pred_instances:
            x0, y0, x1, y1 = one.bboxes[0].tolist()
            shape = dict(bbox=[x0, y0, x1 - x0, y1 - y0])
            if kind == 'segm':
                shape = dict(segmentation=rle.encode(np.asfortranarray(one.masks[0], np.uint8)))
            category = CATEGORY_IDS[CLASSES[one.labels.item()]]
            results.append(
                dict(image_id=sample.img_id, category_id=category, score=one.scores.item(), **shape)
            )
    return results


def reference(coco, results, kind, max_dets=300, score_thr=0.25, image_ids=None, level=None):
    """The figures by pycocotools, read from its arrays since its summary assumes 100."""
    truth = COCO()
    truth.dataset = copy.deepcopy(coco)
    if level:
        for annotation in truth.dataset['annotations']:
            annotation['area'] = 1 if annotation['occlusion'] in level else -1
    truth.createIndex()
    run = COCOeval(truth, truth.loadRes(copy.deepcopy(results)), kind)
    run.params.maxDets = [max_dets]
    run.params.imgIds = image_ids or run.params.imgIds
    run.evaluate()
    run.accumulate()
    table = run.eval['precision'][..., 0]
    parts = dict(mAP=table[..., 0], mAP_50=table[0, ..., 0], mAP_75=table[5, ..., 0])
    if not level:
        parts |= dict(mAP_s=table[..., 1], mAP_m=table[..., 2], mAP_l=table[..., 3])
    figures = {key: part[part >= 0].mean() for key, part in parts.items() if (part >= 0).any()}
    if figures and not level:
        hits = reported = ships = 0
        for image in run.evalImgs:
            if image and image['aRng'] == run.params.areaRng[0]:
                kept = (np.array(image['dtScores']) >= score_thr) & ~image['dtIgnore'][0]
                hits += (image['dtMatches'][0][kept] > 0).sum()
                reported += kept.sum()
                ships += (image['gtIgnore'] == 0).sum()
        precision, recall = hits / max(reported, 1), hits / ships
        f1 = 2 * precision * recall / (precision + recall) if hits else 0
        figures |= dict(precision=precision, recall=recall, f1=f1)
    return {f'{kind}_{key}': value for key, value in figures.items()}


def full_reference(coco, samples, kinds, max_dets, score_thr):
    subsets = {'': {}}
    for image in coco['images']:
        for name in f'{image["scene"]}/', f'weather/{image["weather"]}/':
            subsets.setdefault(name, dict(image_ids=[]))['image_ids'].append(image['id'])
    levels = dict(none=[0], light=[0.1, 0.25], moderate=[0.4, 0.5], heavy=[0.8])
    for name, level in levels.items():
        ships = [a for a in coco['annotations'] if a['occlusion'] in level and not a['iscrowd']]
        subsets[f'occlusion/{name}/'] = dict(image_ids=[a['image_id'] for a in ships], level=level)
    expected = dict(images=len(samples), max_dets=max_dets, score_thr=score_thr)
    for kind in kinds:
        results = coco_results(samples, kind)
        for name, subset in subsets.items():
            figures = reference(coco, results, kind, max_dets, score_thr, **subset)
            expected |= {name + key: value for key, value in figures.items()}
    return {f'coco/{key}': value for key, value in expected.items()}


@pytest.mark.parametrize(
    ('seed', 'max_dets', 'score_thr'), [(0, 300, 0.25), (1, 3, 0.5), (2, 9, 0)]
)
def test_every_figure_equals_pycocotools(tmp_path, seed, max_dets, score_thr):
    coco, samples = random_case(seed)
    kinds = ['bbox', 'segm']
    metrics = evaluate(
        tmp_path, coco, samples, metric=kinds, max_dets=max_dets, score_thr=score_thr
    )
    expected = full_reference(coco, samples, kinds, max_dets, score_thr)
    assert metrics == pytest.approx(expected, abs=1e-12)
    assert 0.02 < metrics['coco/segm_mAP'] < 0.9


def test_more_than_100_ships_in_an_image(tmp_path):
    coco, samples = random_case(3, [140, 2])
    results = coco_results(samples, 'bbox')
    metrics = evaluate(tmp_path, coco, samples)
    for key, value in reference(coco, results, 'bbox').items():
        assert metrics[f'coco/{key}'] == pytest.approx(value, abs=1e-12)
    capped = evaluate(tmp_path, coco, samples, max_dets=100)
    assert capped['coco/bbox_mAP'] < metrics['coco/bbox_mAP'] - 0.02


def test_outfile_gives_the_same_scores_in_stock_pycocotools(tmp_path, capsys):
    coco, samples = random_case(4)
    outfile = tmp_path / 'new' / 'predictions.json'
    metrics = evaluate(tmp_path, coco, samples, metric=['bbox', 'segm'], outfile=outfile)
    assert capsys.readouterr().out == ''
    truth = COCO(tmp_path / 'val.json')
    for kind, keys in ('bbox', ['', '_50', '_75', '_s', '_m', '_l']), ('segm', ['', '_50', '_75']):
        run = COCOeval(truth, truth.loadRes(str(outfile)), kind)
        run.evaluate()
        run.accumulate()
        run.summarize()
        ours = [metrics[f'coco/{kind}_mAP{key}'] for key in keys]
        assert ours == pytest.approx(run.stats[: len(keys)], abs=1e-12)


def test_no_detections_score_zero_and_absent_sizes_are_left_out(tmp_path):
    coco, samples = random_case(5)
    coco['annotations'] = [a for a in coco['annotations'] if a['area'] < 96**2]
    for sample in samples:
        sample.pred_instances = sample.pred_instances[:0]
    outfile = tmp_path / 'predictions.json'
    metrics = evaluate(tmp_path, coco, samples, metric=['bbox', 'segm'], outfile=outfile)
    assert {value for key, value in metrics.items() if 'bbox' in key or 'segm' in key} == {0}
    assert 'coco/bbox_mAP_m' in metrics and 'coco/bbox_mAP_l' not in metrics
    assert json.loads(json.dumps(metrics, allow_nan=False)) == metrics
    assert json.loads(outfile.read_text()) == []


def test_loose_coco_scores_as_the_clean_file(tmp_path):
    coco, samples = random_case(6, [4, 9, 0, 7])
    for annotation in coco['annotations']:
        del annotation['segmentation'], annotation['occlusion']
        annotation['iscrowd'] = 0
    clean = evaluate(tmp_path, coco, samples)
    assert not any('occlusion' in key for key in clean)
    for index, annotation in enumerate(coco['annotations']):
        del annotation['area'], annotation['iscrowd']
        annotation.update(id=index, image_id=f'im{annotation["image_id"]}')
        annotation['category_id'] -= 1
    for image in coco['images']:
        image['id'] = f'im{image["id"]}'
    for category in coco['categories']:
        category['id'] -= 1
    for sample in samples:
        sample.set_metainfo(dict(img_id=f'im{sample.img_id}'))
    assert evaluate(tmp_path, coco, samples) == pytest.approx(clean, abs=1e-12)


def one_of_two_ranks(rank, folder, coco, samples):
    torch.distributed.init_process_group('gloo', f'file://{folder}/group', rank=rank, world_size=2)
    (folder / str(rank)).mkdir()
    padded = samples + samples[:1]
    metrics = evaluate(folder / str(rank), coco, padded[rank::2], size=len(samples))
    (folder / f'{rank}.json').write_text(json.dumps(metrics))
    torch.distributed.destroy_process_group()


@pytest.mark.skipif('lo' not in dict(socket.if_nameindex()).values(), reason='needs Linux')
def test_two_ranks_score_as_one(tmp_path, monkeypatch):
    monkeypatch.setenv('GLOO_SOCKET_IFNAME', 'lo')
    coco, samples = random_case(7, [3, 5, 0, 4, 6])
    expected = evaluate(tmp_path, coco, samples)
    torch.multiprocessing.start_processes(
        one_of_two_ranks, (tmp_path, coco, samples), nprocs=2, start_method='fork'
    )
    for rank in 0, 1:
        assert json.loads((tmp_path / f'{rank}.json').read_text()) == expected


@pytest.mark.parametrize(
    ('spoil', 'settings', 'message'),
    [
        (lambda coco, found: coco['annotations'][0].pop('segmentation'), {}, '1 of the 4 ships'),
        (lambda coco, found: coco['annotations'].clear(), {}, 'holds no ships'),
        (lambda coco, found: coco.pop('images'), {}, 'not a COCO annotation file'),
        (lambda coco, found: coco['images'][0].update(width=9), {}, 'predicted mask is 190 x'),
        (lambda coco, found: found.pop('masks'), {}, 'predicts no masks'),
        (lambda coco, found: found.bboxes.fill_(torch.nan), {}, 'NaN'),
        (lambda coco, found: found.labels.fill_(3), {}, 'more classes'),
        (lambda coco, found: None, dict(classes=['boat']), r"but not \['boat'\]"),
        (lambda coco, found: None, dict(metric='mask'), "not 'mask'"),
        (lambda coco, found: None, dict(max_dets=0), 'max_dets must be'),
    ],
)
def test_mistakes_are_named(tmp_path, spoil, settings, message):
    coco, samples = random_case(8, [4])
    spoil(coco, samples[0].pred_instances)
    with pytest.raises(UserError, match=message):
        evaluate(tmp_path, coco, samples, **{'metric': 'segm', **settings})


def test_table_shows_figures_gaps_and_settings():
    metrics = {'coco/bbox_mAP': 0.6234, 'coco/bbox_f1': 1.0, 'coco/weather/fog/bbox_mAP_50': 0.5}
    metrics |= {'coco/images': 7, 'coco/max_dets': 300, 'coco/score_thr': 0.25, 'time': 3.0}
    header, whole, fog, settings = format_scores(metrics).splitlines()
    assert ' '.join(header.split()) == 'Boxes AP AP50 AP75 APs APm APl P R F1'
    assert ' '.join(whole.split()) == 'all 62.3 - - - - - - - 100.0'
    assert ' '.join(fog.split()) == 'weather: fog - 50.0 - - - - - - -'
    assert '7 images; at most 300 detections' in settings and settings.endswith('>= 0.25')
