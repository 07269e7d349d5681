import cv2
import numpy as np
import pytest
from PIL import Image

from mmship.apis.prepare import prepare, read_source
from mmship.datasets import images
from mmship.datasets.formats import source


def write_labels(src, form, name):
    if form == 'coco':
        src.coco('c.json', [f'D:\\old\\{name}.jpg'])
    elif form == 'voc':
        src.voc(f'{name}.xml')
    elif form == 'yolo':
        src.write(f'{name}.txt', '0 0.21875 0.229167 0.3125 0.208333\n')
        src.write('data.yaml', 'names:\n- ship\n')
    else:
        src.drawing(form, name, [('ship', 1, [[4, 6], [24, 6], [24, 16]])])


@pytest.mark.parametrize('form', ['coco', 'voc', 'yolo', 'labelme', 'isat'])
def test_files_as_windows_and_macos_leave_them(src, form):
    outer = src.root
    src.root /= 'корабли 船'
    write_labels(src, form, 'caf\u00e9 v1.2')
    for path in list(src.root.iterdir()):
        path.write_bytes(b'\xef\xbb\xbf' + path.read_bytes().replace(b'\n', b'\r\n'))
        src.write(f'__MACOSX/{path.name}', '\0')
        src.write(f'._{path.name}', '\0')
    src.write('.DS_Store', '\0')
    src.image('cafe\u0301 v1.2.JPG')
    src.root = outer
    assert [(ship.category, ship.bbox) for ship in src.instances()] == [('ship', (4, 6, 20, 10))]
    assert not src.findings.skipped


@pytest.mark.parametrize('suffix', ['jpg', 'png', 'webp', 'tif'])
@pytest.mark.parametrize(('tag', 'turns'), [(6, 1), (3, 2), (8, 3)])
def test_exif_rotation_is_applied_to_the_stored_image(src, tmp_path, suffix, tag, turns):
    upright = np.zeros((48, 64), np.uint8)
    upright[6:16, 4:24] = 255
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(np.rot90(upright, turns)).save(src.path(f'a.{suffix}'), exif=exif)
    src.coco('c.json', [f'a.{suffix}'])
    prepare(src.root, tmp_path / 'data')
    for flag in 0, cv2.IMREAD_IGNORE_ORIENTATION:
        stored = cv2.imread(str(tmp_path / f'data/images/a.{suffix}'), flag)
        assert np.array_equal(stored > 127, upright > 127)


def test_labels_for_the_unturned_image_name_both_sizes(src):
    exif = Image.Exif()
    exif[0x0112] = 6
    src.image('a.jpg', exif=exif)
    src.coco('c.json', ['a.jpg'])
    assert 'for a 64x48 image, but a.jpg is 48x64 after its EXIF rotation' in src.problems()


@pytest.mark.parametrize('shape', [(48, 64), (48, 64, 3)])
@pytest.mark.parametrize('name', ['a.png', 'a.tif'])
def test_deep_images_are_refused_rather_than_cast(src, name, shape):
    cv2.imwrite(str(src.path(name)), np.full(shape, 300, np.uint16))
    src.voc('a.xml')
    assert f'{name}: the image has more than 8 bits' in src.problems()


@pytest.mark.parametrize(
    ('file', 'limit'), [('a.jpg', images.MAX_IMAGE_BYTES), ('a.xml', source.MAX_LABEL_BYTES)]
)
def test_file_size_limits(src, file, limit):
    src.image('a.jpg')
    src.voc('a.xml')
    with src.path(file).open('ab') as stream:
        stream.truncate(limit + 1)
    assert f'over the limit of {limit >> 20} MiB' in src.problems()
    src.path(file).unlink()


@pytest.mark.parametrize('side', [10_001, 60_000])
def test_pixel_limit_is_read_from_the_header(src, side):
    content = bytearray(src.image('a.jpg').read_bytes())
    frame = content.index(b'\xff\xc0')
    content[frame + 5 : frame + 9] = side.to_bytes(2) * 2
    src.path('a.jpg').write_bytes(content)
    src.voc('a.xml')
    assert 'a.jpg: the image is over the limit of 100,000,000 pixels' in src.problems()


@pytest.mark.parametrize('count', [2, 20])
@pytest.mark.parametrize(
    ('image', 'label'),
    [('v{}/0.jpg', 'v{}/0'), ('images/v{}/0.jpg', 'xml/v{}/0'), ('v{}/img/0.jpg', 'v{}/xml/0')],
)
def test_namesakes_find_their_own_image(src, image, label, count):
    for number in range(count):
        src.image(image.format(number), size=(64 + number, 48))
        size = f'<size><width>{64 + number}</width><height>48</height></size>'
        src.voc(f'{label.format(number)}.xml', header=size)
    assert len(src.splits()) == count


def test_namesakes_that_fit_equally_are_a_problem(src):
    src.image('day/a.jpg')
    src.image('night/a.jpg')
    src.voc('labels/a.xml')
    assert 'labels/a.xml: its image could be day/a.jpg or night/a.jpg' in src.problems()


def test_several_formats_need_a_choice(src):
    src.image('a.jpg')
    src.voc('a.xml')
    src.write('a.txt', '0 0.5 0.5 1 1')
    assert 'voc (a.xml), yolo (a.txt); choose one with --format' in src.problems()
    assert src.read(format='yolo').records[0].instances[0].bbox == (0, 0, 64, 48)


def test_images_beside_or_elsewhere(src, new_source):
    src.voc('labels/a.xml')
    assert 'name them with --images' in src.problems()
    far = new_source().image('a.jpg')
    assert src.read(images=far.parent).records[0].image == far
    near = src.image('images/a.jpg')
    assert read_source(src.root / 'labels')[0].records[0].image == near


def test_a_link_back_to_the_source_is_followed_once(src):
    src.image('a.jpg')
    src.voc('a.xml')
    src.path('loop').symlink_to(src.root)
    assert list(src.splits()) == ['a.jpg']
