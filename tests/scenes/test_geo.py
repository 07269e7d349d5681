import csv
import json

import cv2
import numpy as np
import pytest
import rasterio
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine, from_origin

from mmship.errors import UserError
from mmship.scenes.geo import locator


def table(folder):
    with (folder / 'ships.csv').open(encoding='utf-8', newline='') as file:
        return list(csv.DictReader(file))


def metres_apart(one, other):
    (lon1, lat1), (lon2, lat2) = np.radians(one).T, np.radians(other).T
    half = np.sin((lat2 - lat1) / 2) ** 2
    half += np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6_371_000 * np.arcsin(np.sqrt(half))


def swath(points, lon, lat):
    """The true places of a GRD's pixels: 10 m apart on an oblique map, and mirrored."""
    x, y = Affine.rotation(12) * tuple(((points - (12_500, 9_750)) * 10).T)
    source = f'+proj=aeqd +lon_0={lon} +lat_0={lat} +datum=WGS84'
    return np.array(warp.transform(source, 'EPSG:4326', x, y)).T


@pytest.mark.parametrize('hills', [0, 1500])
@pytest.mark.parametrize('centre', [(-118, 33), (179.9, -17), (-179.5, 78), (10, 86)])
def test_control_points_of_a_whole_grd(tmp_path, centre, hills):
    rng = np.random.default_rng(0)
    grid = np.stack(np.meshgrid(np.linspace(0, 24_999, 21), np.linspace(0, 19_499, 10)), 2)
    grid = grid.reshape(-1, 2).round()
    heights = rng.uniform(0, hills, len(grid)) * (grid.sum(1) > 25_000)
    # High ground is imaged nearer to the radar than it is.
    shift = heights / np.tan(np.radians(30 + 16 * grid[:, 0] / 25_000)) / 10
    places = swath(grid + np.outer(shift, (1, 0)), *centre)
    gcps = [
        GroundControlPoint(row, column, *place, z)
        for (column, row), place, z in zip(grid, places, heights, strict=True)
    ]
    profile = dict(dtype='uint16', gcps=gcps, crs='EPSG:4326', sparse_ok=True, tiled=True)
    rasterio.open(tmp_path / 'grd.tif', 'w', 'GTiff', 25_000, 19_500, 1, **profile).close()
    points = rng.uniform(0, (25_000, 19_500), (500, 2))
    with rasterio.open(tmp_path / 'grd.tif') as dataset:
        found = locator(dataset)(points)
    assert metres_apart(found, swath(points, *centre)).max() < 3
    assert np.abs(found[:, 0]).max() <= 180


def test_ships_on_both_sides_of_the_antimeridian(tmp_path, sea, write, scan):
    pixels = sea(200, 100, [(20, 47, 50, 53), (85, 47, 115, 53), (150, 47, 180, 53)])
    grid = from_origin(180 - 100 * 9e-5, 50 * 9e-5, 9e-5, 9e-5)
    corners = [(row, column) for row in (0, 100) for column in (0, 200)]
    gcps = [
        GroundControlPoint(r, c, (grid * (c, r))[0] - 360 * (c > 0), (grid * (c, r))[1])
        for r, c in corners
    ]
    for profile in (dict(transform=grid), dict(gcps=gcps)):
        scan(write(pixels, crs='EPSG:4326', **profile)).save(tmp_path, ['ship'], draw=False)
        west, middle, east = sorted(table(tmp_path), key=lambda ship: float(ship['x1']))
        assert (west['lon'], east['lon']) == ('179.99415', '-179.99415')
        assert abs(float(middle['lon'])) == 180
        assert float(middle['length_m']) == pytest.approx(30 * 9e-5 * 111_319, abs=0.2)


@pytest.mark.parametrize('masks', [False, True])
@pytest.mark.parametrize(
    ('grid', 'compass'),
    [
        (Affine.scale(10, -10), lambda degrees: degrees),
        (Affine(8.660254, -5, 0, -5, -8.660254, 0), lambda degrees: degrees + 30),
        (Affine.scale(10, 10), lambda degrees: -degrees),
    ],
    ids=['north up', 'turned', 'mirrored'],
)
def test_hulls_of_known_size_and_heading(sea, write, scan, blobs, masks, grid, compass):
    ships = [(40 + 53 * i, 100 + 3 * i, 36 - i, 6, 16 * i) for i in range(12)]
    pixels = sea(680, 224, ships, speckled_ships=True)
    result = scan(write(pixels, transform=Affine.translation(5e5, 4e6) * grid), blobs(masks))
    length, width, axis = result.hulls[np.argsort(result.found.boxes[:, 0])].T
    *_, lengths, widths, degrees = np.array(ships).T
    assert length == pytest.approx(10 * lengths, abs=10)
    assert width == pytest.approx(10 * widths, abs=7)
    assert np.abs((axis - compass(degrees) + 90) % 180 - 90).max() < 2
    assert (result.found.masks is not None) == masks


def test_sidelobes_and_a_loose_box_do_not_widen_a_hull(sea, write, scan, blobs):
    class Loose(blobs):
        def find(self, image):
            found = super().find(image)
            found.boxes = np.float32([[40, 40, 90, 90]])
            return found

    pixels = sea(128, 128, [(65, 65, 36, 6, 60)], speckled_ships=True) * 3
    for line in (pixels[65], pixels[:, 65]):
        np.maximum(line, 1200, out=line)
    pixels[65, 65] = 60_000
    pixels[pixels < 1000] //= 3
    ((length, width, axis),) = scan(write(pixels), Loose()).hulls
    assert (length, width) == pytest.approx((360, 60), abs=12) and axis == pytest.approx(60, abs=3)


def test_metres_are_on_the_ground_not_on_the_map(sea, write, scan):
    grid = from_origin(0, 8_399_738, 20, 20)  # At 60 degrees north, Web Mercator doubles lengths.
    path = write(sea(128, 128, [(20, 30, 50, 36)]), crs='EPSG:3857', transform=grid)
    assert scan(path).hulls[0] == pytest.approx((300, 60, 90), rel=0.005)


@pytest.mark.parametrize(('pixel', 'kept'), [(3, 3), (10, 1), (None, 3)])
def test_what_is_longer_than_any_ship_is_dropped(sea, write, scan, boxes, pixel, kept):
    patches = [(10, 10, 60, 16), (20, 30, 100, 40), (110, 20, 120, 100)]
    place = dict(pixel=pixel) if pixel else dict(crs=None, transform=None)
    result = scan(write(sea(128, 128, patches), **place))
    assert boxes(result) == patches[:kept]
    assert result.hulls[:, 0].min() == pytest.approx(50 * (pixel or 1), rel=0.01)
    assert len(result.hulls) == kept and (pixel is None or len(result.places) == kept)


def test_the_files(tmp_path, sea, write, scan):
    result = scan(write(sea(200, 160, [(20, 30, 50, 36), (150, 100, 154, 120)])))
    out = tmp_path / 'new' / 'out'
    assert sorted(result.save(out, ['=<script>船'])) == sorted(out.iterdir())
    collection = json.loads((out / 'ships.geojson').read_bytes())
    assert collection.keys() == {'type', 'features'} and collection['type'] == 'FeatureCollection'
    large, small = collection['features']
    (lon,), (lat,) = warp.transform('EPSG:32631', 'EPSG:4326', [500_350], [3_999_670])
    assert large['geometry'] == dict(type='Point', coordinates=[round(lon, 6), round(lat, 6)])
    expected = dict(id=1, score=0.9, length_m=300.1, width_m=60, axis_deg=90, x1=20, y2=36)
    assert {key: large['properties'][key] for key in expected} == expected
    assert (small['properties']['axis_deg'], small['properties']['class']) == (0, '=<script>船')
    texts = {key: str(value) for key, value in large['properties'].items()}
    assert table(out)[0] == texts | {'class': "'=<script>船"}
    picture = cv2.imread(str(out / 'overview.png'))
    assert picture.shape == (960, 1200, 3) and picture[33 * 6, 35 * 6].tolist() == [255] * 3
    assert np.ptp(picture[30 * 6 - 4, 35 * 6]) > 100 and np.ptp(picture[500], axis=1).max() == 0


@pytest.mark.parametrize('pixel', [0, 100])
def test_a_scene_without_ships(tmp_path, write, scan, pixel):
    scan(write(np.full((50, 50), pixel, np.uint16))).save(tmp_path, ['ship'])
    assert json.loads((tmp_path / 'ships.geojson').read_bytes())['features'] == []
    assert (tmp_path / 'ships.csv').read_text().startswith('id,class,score,lon,lat,length_m')


@pytest.mark.parametrize(
    'profile',
    [
        dict(crs=None, transform=None),
        dict(crs=None),
        dict(crs='EPSG:4326', transform=None),
        dict(crs='LOCAL_CS["plant",UNIT["metre",1]]'),
    ],
)
def test_pixels_are_never_written_as_degrees(tmp_path, sea, write, scan, profile):
    result = scan(write(sea(64, 64, [(20, 30, 50, 36)]), **profile))
    assert result.save(tmp_path, ['ship'], draw=False) == [tmp_path / 'ships.csv']
    (ship,) = table(tmp_path)
    assert 'lon' not in ship and (ship['length_px'], ship['axis_deg']) == ('30.0', '90.0')
    assert not (tmp_path / 'ships.geojson').exists() and 'no GeoJSON' in result.summary()


def test_georeferencing_that_cannot_be_right(sea, write, scan):
    with pytest.raises(UserError, match='do not fit its coordinate system'):
        scan(write(sea(8, 8), crs='EPSG:4326'))
    in_a_row = [GroundControlPoint(0, column, column / 1e4, 0) for column in range(4)]
    with pytest.raises(UserError, match='three control points'):
        scan(write(sea(8, 8), crs='EPSG:4326', gcps=in_a_row))
