import hashlib
import json
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from PIL import Image

from mmship.apis.prepare import prepare, read_source
from mmship.cli import main
from mmship.datasets.pictures import box_statistics
from mmship.datasets.prepared import read_prepared
from mmship.datasets.records import SPLITS


def counts(ships):
    return [len(ships.split(split)) for split in SPLITS]


def total(records):
    return sum(len(record.instances) for record in records)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob('*') if p.is_file()}


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / 'source'
    folder.mkdir()
    for number in range(10):
        Image.new('L', (400, 200), number).save(folder / f'{number}.png')
        (folder / f'{number}.txt').write_text('0 0.5 0.5 0.5 0.25\n1 0.1 0.1 0.05 0.1')
    (folder / 'classes.txt').write_text('$\\bad$ \x1b[2J\n=tug')
    return folder


def test_command_writes_everything_without_torch_or_touching_the_source(source, tmp_path):
    before, data = contents(source), tmp_path / 'data'
    code = 'import sys, mmship.cli; sys.exit(mmship.cli.main() or "torch" in sys.modules)'
    command = [sys.executable, '-c', code, 'prepare', source, data]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert contents(source) == before
    assert '\\x1b[2J (10), =tug (10)' in printed
    assert printed.startswith((data / 'summary.txt').read_text())
    train = json.loads((data / 'summary.json').read_text())['splits']['train']
    assert [train[key] for key in ('images', 'ships', 'small', 'medium', 'large')] == [
        7,
        14,
        7,
        0,
        7,
    ]
    assert np.asarray(Image.open(data / 'sizes.png')).std() > 10
    # The first tile starts at (2, 18) and is scaled by 0.8, so its ship's lower edge lies here.
    red, green, _ = np.asarray(Image.open(data / 'preview.jpg'), int)[118, 100:220].mean(0)
    assert red > green + 50
    assert box_statistics(read_prepared(data).records[:1]).tolist() == [[100, 4], [20, 1]]


def test_a_prepared_folder_prepares_to_itself(source, tmp_path):
    prepare(source, tmp_path / 'one')
    assert not prepare(tmp_path / 'one', tmp_path / 'two', seed=7)['skipped']
    assert contents(tmp_path / 'one/annotations') == contents(tmp_path / 'two/annotations')


@pytest.mark.parametrize(
    ('src', 'data', 'message'),
    [
        ('source', 'source/data', 'overlaps the source'),
        ('source', '.', 'overlaps the source'),
        ('absent', 'data', 'does not exist'),
        ('source/0.png', 'data', 'found no COCO'),
    ],
)
def test_mistakes_get_one_line(source, tmp_path, capsys, src, data, message):
    before = contents(tmp_path)
    assert main(['prepare', str(tmp_path / src), str(tmp_path / data), '--overwrite']) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert contents(tmp_path) == before


@pytest.mark.parametrize('dataset', ['ssdd', None])
def test_ssdd(real_data, dataset):
    ships, findings = read_source(real_data / 'ssdd', dataset=dataset)
    assert counts(ships) == [835, 93, 232]
    test = ships.split('test')
    inshore = [record for record in test if record.scene == 'inshore']
    assert (total(test), len(inshore), total(inshore)) == (546, 46, 172)
    assert sum(record.scene == 'offshore' for record in ships.records) == 186
    assert [len(cases) for cases in findings.counted.values()] == [10]
    # Shipped weights were chosen on these images, so the draw must never change.
    names = ' '.join(record.name for record in ships.split('val'))
    assert hashlib.sha256(names.encode()).hexdigest()[:16] == '255dae2fc5f19f1d'
    entries = json.loads((real_data / 'ssdd/SSDD.json').read_text())['annotations']
    ours = [(list(i.bbox), i.area, i.segmentation) for r in ships.records for i in r.instances]
    assert sorted(ours) == sorted((e['bbox'], e['area'], e['segmentation']) for e in entries)


def test_ssdd_voc_boxes(real_data, tmp_path):
    with tarfile.open(real_data / 'ssdd-voc-labels/Annotations.tar.gz') as archive:
        archive.extractall(tmp_path, filter='data')
    images = real_data / 'ssdd/JPEGImages'
    ships, findings = read_source(tmp_path, dataset='ssdd', images=images)
    assert (counts(ships), total(ships.records), findings.skipped) == ([835, 93, 232], 2540, {})
    rotated = shutil.copy(real_data / 'ssdd-voc-labels/rbox-000011.xml', tmp_path)
    (record,) = read_source(rotated, images=images)[0].records
    assert (record.name, record.instances[0].bbox) == ('000011.jpg', (144, 68, 75, 114))


def test_ship2(real_data):
    ships, findings = read_source(real_data / 'ship2')
    assert counts(ships) == [1420, 158, 363]
    assert (total(ships.records), total(ships.split('test')), findings.skipped) == (2064, 404, {})
    assert {record.image.parts[-3] for record in ships.split('test')} == {'valid'}


@pytest.mark.parametrize(
    ('form', 'instances'), [('coco', 63), ('yolo', 61), ('labelme', 18), ('isat', 42)]
)
def test_annotation_tools(real_data, form, instances):
    ships, _ = read_source(real_data / 'formats/annotation-tools', format=form)
    assert (len(ships.records), total(ships.records)) == (5, instances)


def test_hrsid_instance_pictures(real_data):
    ships, _ = read_source(real_data / 'formats/hrsid', dataset='hrsid')
    assert len(ships.records) == 4
    for record in ships.records:
        picture = Image.open(record.image.with_name(f'{record.image.stem}_instance_id_RGB.png'))
        areas = sorted(count for count, colour in picture.getcolors() if any(colour))
        assert sorted(instance.area for instance in record.instances) == areas
