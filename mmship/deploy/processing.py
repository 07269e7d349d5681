"""Image in, ships out: the steps that every back end shares."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any

import cv2
import numpy as np

from mmship.deploy.spec import Spec
from mmship.runtime.decoding import decode_boxes, decode_mask, prior_grid
from mmship.structures import CroppedMasks, Found

DIVISOR = 32


def fit(image: np.ndarray, side: int) -> np.ndarray:
    """Resize an image so that its longer side is ``side``, as the test pipeline does."""
    height, width = image.shape[:2]
    scale = side / max(height, width)
    size = tuple(max(int(n * scale + 0.5), 1) for n in (width, height))
    return image if scale == 1 else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def pad(image: np.ndarray, value: int) -> np.ndarray:
    """Pad an image at the right and bottom to multiples of ``DIVISOR``."""
    below, right = (-side % DIVISOR for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(value,) * 3)


class Predictor(ABC):
    """Finds ships in (H, W, 3) uint8 BGR images.

    Attributes:
        classes: The name of each label.
        img_size: The longer side to which images are resized.
        workers: How many images it can work on at once.
    """

    def __init__(self, classes: list[str], img_size: int, workers: int = 1) -> None:
        self.classes, self.img_size, self.workers = classes, img_size, workers

    @abstractmethod
    def _find(self, image: np.ndarray, size: tuple[int, ...], thr: float, alone: bool) -> Found:
        """The ships of a resized image, in the pixels of its original width and height."""

    def predict(
        self, image: np.ndarray, score_thr: float, resize: bool = True, alone: bool = True
    ) -> Found:
        """One image's ships. ``alone`` says that no other thread is predicting."""
        fitted = fit(image, self.img_size) if resize else image
        return self._find(fitted, image.shape[1::-1], score_thr, alone)

    def each[Item, Outcome](
        self, work: Callable[[Item, Callable[..., Found]], Outcome], items: Iterable[Item]
    ) -> Iterator[Outcome]:
        """Yield ``work(item, predict)`` for each item in order, with a few in flight."""
        items = iter(items)
        first = list(islice(items, 2))
        if len(first) < 2 or self.workers < 2:
            yield from (work(item, self.predict) for item in chain(first, items))
            return
        predict = partial(self.predict, alone=False)
        pending: deque[Future[Outcome]] = deque()
        with ThreadPoolExecutor(self.workers) as pool:
            for item in chain(first, items):
                pending.append(pool.submit(work, item, predict))
                if len(pending) > 2 * self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def stream(
        self, images: Iterable[np.ndarray], score_thr: float, resize: bool = True
    ) -> Iterator[Found]:
        """Each image's ships, in order."""
        return self.each(lambda image, predict: predict(image, score_thr, resize), images)


class GraphPredictor(Predictor):
    """The pre- and post-processing around a YOLO-family network in any back end.

    ``network(image, alone, score_thr)`` gives ``spec.OUTPUTS``. It may leave out the work for
    cells that do not score above the threshold.
    """

    def __init__(self, spec: Spec, network: Any) -> None:
        super().__init__(spec.classes, spec.img_size, network.workers)
        self.spec, self.network = spec, network

    def _suppress(self, found: Found) -> tuple[np.ndarray, np.ndarray]:
        boxes = np.c_[found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]]
        ranks = found.scores.tolist(), found.labels.tolist()
        kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), *ranks, 0, self.spec.iou_threshold or 0)
        order = np.array(kept, int)
        return order, found.scores[order]

    def _find(self, image: np.ndarray, size: tuple[int, ...], thr: float, alone: bool) -> Found:
        spec, padded = self.spec, pad(image, self.spec.pad_value)
        logits, bins, *masks = self.network(padded, alone, thr)
        shapes = tuple((len(padded) // s, padded.shape[1] // s) for s in spec.strides)
        scale = np.divide(image.shape[1::-1], size)
        found, priors = decode_boxes(
            logits,
            bins,
            prior_grid(shapes, tuple(spec.strides)),
            size=image.shape[1::-1],
            scale=scale.tolist(),
            score_thr=thr,
            nms_pre=spec.nms_pre,
            suppress=None if spec.iou_threshold is None else self._suppress,
            max_per_img=spec.max_per_img,
        )
        if masks:
            coefficients, prototypes = masks
            zoom = len(padded) / len(prototypes) / scale
            pairs = zip(coefficients[priors], found.boxes, strict=True)
            crops = (decode_mask(prototypes, *pair, zoom) for pair in pairs)
            found.masks = CroppedMasks(crops, size[1], size[0])
        return found
