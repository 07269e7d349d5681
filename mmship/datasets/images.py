"""Checks on image files that cost far less than decoding them."""

import hashlib
import io
import warnings
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, ImageOps

SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp')
MAX_PIXELS = 100_000_000
MAX_IMAGE_BYTES = 512 * 2**20

# Pillow's decoders for the kinds of file that OpenCV, which training uses, also reads.
_FORMATS = ('JPEG', 'PNG', 'BMP', 'TIFF', 'WEBP')


class ImageFacts(NamedTuple):
    """The upright size of an image, whether EXIF turns it, and a digest of its file."""

    width: int
    height: int
    turned: bool
    digest: bytes


def _orientation(image: Image.Image) -> int:
    if image.format != 'TIFF' and 'exif' not in image.info:
        return 1
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(2, 9) else 1


def _check_whole(image: Image.Image, content: bytes, header_end: int) -> None:
    if image.format == 'PNG':
        image.verify()
    # A JPEG's end marker cannot occur within a scan, so finding it shows that none is cut off.
    elif image.format != 'JPEG' or content.rfind(b'\xff\xd9', header_end) < 0:
        image.load()


def inspect_image(file: Path | bytes) -> ImageFacts:
    """Return the facts of an image file.

    Raises:
        ValueError: It is no image, is cut short, has more than 8 bits a band, or is too large.
        OSError: It cannot be read.
    """
    if isinstance(file, Path) and file.stat().st_size > MAX_IMAGE_BYTES:
        raise ValueError(f'the image file is over the limit of {MAX_IMAGE_BYTES >> 20} MiB')
    content = file.read_bytes() if isinstance(file, Path) else file
    stream = io.BytesIO(content)
    too_large = f'the image is over the limit of {MAX_PIXELS:,} pixels; cut it into tiles'
    try:
        with warnings.catch_warnings(action='ignore'):
            image = Image.open(stream, formats=_FORMATS)
            header_end, (width, height) = stream.tell(), image.size
            if width * height > MAX_PIXELS:
                raise ValueError(too_large)
            if image.mode[0] in 'IF' or ';16' in str([tile[3] for tile in image.tile[:1]]):
                raise ValueError('the image has more than 8 bits a band; stretch it to 8 bits')
            orientation = _orientation(image)
            if orientation > 4:
                width, height = ImageOps.exif_transpose(image).size
            else:
                _check_whole(image, content, header_end)
    except Image.DecompressionBombError:
        raise ValueError(too_large) from None
    except Image.UnidentifiedImageError:
        raise ValueError('the file is not a readable JPEG, PNG, BMP, TIFF or WebP image') from None
    except (OSError, SyntaxError) as error:
        raise ValueError(f'the image is truncated or damaged ({error})') from None
    digest = hashlib.sha1(content, usedforsecurity=False).digest()
    return ImageFacts(width, height, orientation != 1, digest)


def upright(content: bytes) -> bytes:
    """Return an image file with its EXIF rotation applied; one with none is returned as it is."""
    if content.startswith(b'\xff\xd8') and b'Exif\0' not in content:
        return content
    with warnings.catch_warnings(action='ignore'):
        image = Image.open(io.BytesIO(content))
        if _orientation(image) == 1:
            return content
        stream = io.BytesIO()
        options = {'JPEG': dict(quality=95, subsampling=0), 'WEBP': dict(lossless=True)}
        kind = 'JPEG' if image.format == 'MPO' else str(image.format)
        ImageOps.exif_transpose(image).save(stream, kind, **options.get(kind, {}))  # type: ignore[arg-type]
    return stream.getvalue()
