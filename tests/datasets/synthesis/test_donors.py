import cv2
import numpy as np
import pytest

from tests.datasets.synthesis.photos import RED, SKY, donors_of, photo, ship


def test_a_donor_holds_the_ship_and_nothing_else():
    image, masks = photo()
    (donor,) = donors_of(image, masks)
    assert (donor.pixels[donor.alpha > 0] == (*RED, 255)).all()
    assert not donor.pixels[donor.alpha == 0].any()
    assert 0.85 * masks.sum() < donor.area < masks.sum()
    assert np.allclose(donor.light.sky, SKY)


def test_sky_inside_a_loose_outline_is_cut_away():
    image, masks = photo()
    masks[0, 90:125, 170:176] = True
    (donor,) = donors_of(image, masks)
    assert (donor.pixels[donor.alpha > 0] == (*RED, 255)).all()


def upside_down():
    image, masks = photo()
    return image[::-1].copy(), masks[:, ::-1]


def tilted():
    image, masks = photo()
    turn = cv2.getRotationMatrix2D((160, 120), 8, 1)
    image = cv2.warpAffine(image, turn, (320, 240), borderMode=cv2.BORDER_REPLICATE)
    return image, [cv2.warpAffine(masks[0].astype(np.uint8), turn, (320, 240))]


def padded():
    image, masks = photo()
    image[:10], image[-10:] = 20, 20
    return image, masks


def enclosing_sky():
    image, masks = photo()
    image[105:120, 122:160] = SKY
    return image, masks


def cut_by_the_frame():
    return photo(ship(left=-20))


def touching():
    return photo(ship(20), ship(120, waterline=160))


def tiny():
    return photo(ship(length=30, height=15))


@pytest.mark.parametrize(
    'make', [upside_down, tilted, padded, enclosing_sky, cut_by_the_frame, touching, tiny]
)
def test_ships_that_would_look_wrong_are_not_cut_out(make):
    assert donors_of(*make()) == []
