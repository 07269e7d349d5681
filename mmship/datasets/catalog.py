"""What is known of the published ship data sets."""

import re

SHIP = ('ship',)
OCCLUSION_SHIPSEG_CLASSES = (
    'speedboat',
    'sailboat',
    'fishing vessel',
    'cargo ship',
    'cruise ship',
    'military ship',
)
DATASET_NAMES = ('ssdd', 'hrsid', 'occlusion-shipseg')


def class_key(name: str) -> str:
    """Return what two spellings of a class share: ``Cargo_Ship`` matches ``cargo ship``."""
    return re.sub(r'(?<!\d)[\s_-]+|[\s_-]+(?!\d)', '', name).casefold()
