import json
import zlib

import numpy as np
import pytest
from PIL import Image

from mmship.apis.prepare import read_source
from mmship.errors import UserError


class Folder:
    """A source under construction. Its images are 64 wide and 48 high."""

    def __init__(self, root):
        self.root = root

    def path(self, name):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def image(self, name, like=None, size=(64, 48), **options):
        """Write noise that depends only on `like`, or else on the name."""
        rng = np.random.default_rng(zlib.crc32((like or name).encode()))
        pixels = rng.integers(0, 255, size[::-1], np.uint8)
        Image.fromarray(pixels).save(self.path(name), **options)
        return self.path(name)

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        self.path(name).write_bytes(text.encode())

    def coco(self, name, images, annotations=None, categories=None):
        """Write a COCO file; by default every image has one ship's box."""
        if annotations is None:
            annotations = [dict(image_id=i + 1, bbox=[4, 6, 20, 10]) for i in range(len(images))]
        content = dict(
            images=[dict(id=i, file_name=n, width=64, height=48) for i, n in enumerate(images, 1)],
            annotations=[
                dict(id=i, image_id=1, category_id=1) | a for i, a in enumerate(annotations, 1)
            ],
            categories=[dict(id=i, name=n) for i, n in (categories or {1: 'ship'}).items()],
        )
        self.write(name, content)
        return content

    def voc(self, name, *objects, header=''):
        box = '<bndbox><xmin>4</xmin><ymin>6</ymin><xmax>24</xmax><ymax>16</ymax></bndbox>'
        body = '\n'.join(f'<object><name>ship</name>{o}</object>' for o in objects or [box])
        self.write(name, f'<annotation>\n{header}{body}\n</annotation>')

    def drawing(self, tool, name, shapes):
        """Write (label, group, points) polygons as LabelMe or ISAT does, with a stale folder."""
        if tool == 'labelme':
            rows = [dict(label=n, group_id=g, points=p, shape_type='polygon') for n, g, p in shapes]
            content = dict(shapes=rows, imagePath=f'..\\old\\{name}.jpg', imageData=None)
            content |= dict(imageWidth=64, imageHeight=48)
        else:
            rows = [
                dict(category=n, group=g, segmentation=p, layer=float(layer), iscrowd=False)
                for layer, (n, g, p) in enumerate(shapes, 1)
            ]
            info = dict(description='ISAT', folder='/old', name=f'{name}.jpg', width=64, height=48)
            content = dict(info=info, objects=rows[::-1])
        self.write(f'{name}.json', content)

    def read(self, **options):
        ships, self.findings = read_source(self.root, **options)
        return ships

    def instances(self):
        (record,) = self.read().records
        return record.instances

    def splits(self, **options):
        return {record.name: record.split for record in self.read(**options).records}

    def problems(self, **options):
        with pytest.raises(UserError) as raised:
            self.read(**options)
        return str(raised.value)


@pytest.fixture(scope='session')
def new_source(tmp_path_factory):
    return lambda: Folder(tmp_path_factory.mktemp('source'))


@pytest.fixture
def src(new_source):
    return new_source()
