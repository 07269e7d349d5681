"""The metric of every mmship config: COCO AP, P, R and F1, as a whole and by subset."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from pycocotools import mask as rle

from mmship.errors import UserError
from mmship.evaluation.instances import Detections, Truth
from mmship.evaluation.scoring import score
from mmship.evaluation.table import KINDS, format_scores
from mmship.registry import METRICS

__all__ = ['ShipMetric', 'format_scores']


@METRICS.register_module()
class ShipMetric(BaseMetric):
    """Score detections as pycocotools does, and add P, R, F1 and the subsets that matter at sea.

    The images scored are those that the loader delivers. docs/scoring.md lists the keys.

    Args:
        ann_file: The COCO annotations.
        metric: 'bbox', 'segm' or a list of both.
        max_dets: How many detections of an image and class count, in every figure.
        score_thr: The least score of a detection that counts in P, R and F1. AP takes all.
        outfile: Where to write the detections as a COCO results list.
        prefix: What the keys start with, in place of 'coco'.
    """

    default_prefix = 'coco'

    def __init__(
        self,
        ann_file: str | Path,
        metric: str | Sequence[str] = 'bbox',
        max_dets: int = 300,
        score_thr: float = 0.25,
        outfile: str | Path | None = None,
        prefix: str | None = None,
    ) -> None:
        # MMEngine's 'gpu' gathers through the process group, gloo included. Its 'cpu' needs a
        # current folder that all ranks share and may write to.
        super().__init__(collect_device='gpu', prefix=prefix)
        self.kinds = [metric] if isinstance(metric, str) else list(metric)
        if not self.kinds or not set(self.kinds) <= set(KINDS):
            raise UserError(f"The metric must be 'bbox', 'segm' or both, not {metric!r}.")
        if max_dets < 1 or not 0 <= score_thr <= 1:
            raise UserError(
                f'max_dets must be 1 or more and score_thr from 0 to 1, '
                f'not {max_dets} and {score_thr}.'
            )
        self.ann_file = ann_file
        self.max_dets = int(max_dets)
        self.score_thr = float(score_thr)
        self.outfile = outfile
        self.truth = Truth(ann_file, with_masks='segm' in self.kinds)
        if all(ships.crowd.all() for ships in self.truth.ships.values()):
            raise UserError(f'{ann_file} holds no ships, so there is nothing to score against.')

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        """Keep each sample's ``img_id`` and ``pred_instances``.

        These are ``bboxes`` (N, 4; corners in the original image's pixels), ``scores`` (N,),
        ``labels`` (N,) and, for 'segm', ``masks`` ((N, H, W) bool, or N RLEs). N may be 0.
        """
        for sample in data_samples:
            image_id = sample['img_id']
            if image_id not in self.truth.images:
                raise UserError(f'Image {image_id!r} of the data set is not in {self.ann_file}.')
            image = self.truth.images[image_id]
            self.results.append((image['id'], self._read(sample['pred_instances'], image)))

    def compute_metrics(self, results: list) -> dict[str, float]:
        """Return the figures and the settings behind them, and write ``outfile``."""
        detections = dict(results)
        if self.outfile is not None:
            entries = [entry for i in sorted(detections) for entry in detections[i].to_coco(i)]
            Path(self.outfile).parent.mkdir(parents=True, exist_ok=True)
            Path(self.outfile).write_text(json.dumps(entries))
        metrics: dict[str, float] = {}
        for kind in self.kinds:
            metrics |= score(self.truth, detections, kind, self.max_dets, self.score_thr)
        return metrics | dict(
            images=len(detections), max_dets=self.max_dets, score_thr=self.score_thr
        )

    def _read(self, predicted: dict, image: dict) -> Detections:
        boxes, scores = (
            torch.as_tensor(predicted[key]).detach().cpu().double().numpy().copy()
            for key in ('bboxes', 'scores')
        )
        if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
            raise UserError(f'The model gave NaN or infinite detections on image {image["id"]!r}.')
        boxes = boxes.reshape(-1, 4)
        boxes[:, 2:] -= boxes[:, :2]
        masks = np.full(len(boxes), None)
        if len(boxes) and 'segm' in self.kinds and 'masks' not in predicted:
            raise UserError("The model predicts no masks; score it with metric='bbox'.")
        if len(boxes) and 'segm' in self.kinds:
            masks[:] = [_encode(mask, image) for mask in predicted['masks']]
        return Detections(boxes, self._categories(predicted['labels'].tolist()), masks, scores)

    def _categories(self, labels: list[int]) -> np.ndarray:
        classes, known = self.dataset_meta['classes'], self.truth.categories
        if unknown := [name for name in classes if name not in known]:
            raise UserError(f'{self.ann_file} has the classes {list(known)}, but not {unknown}.')
        if labels and not 0 <= min(labels) <= max(labels) < len(classes):
            raise UserError(f'The model predicts more classes than the data has: {list(classes)}.')
        return np.array([known[name] for name in classes], object)[labels]


def _encode(mask: Any, image: dict) -> Any:
    """Return an (H, W) mask as an RLE, having checked that it is the size of the image."""
    if not isinstance(mask, dict):
        mask = rle.encode(np.asfortranarray(torch.as_tensor(mask).bool().cpu().numpy(), np.uint8))
    if list(mask['size']) != [image['height'], image['width']]:
        raise UserError(
            f'Image {image["id"]!r} is {image["width"]} x {image["height"]} pixels, '
            f'but a predicted mask is {mask["size"][1]} x {mask["size"][0]}.'
        )
    return mask
