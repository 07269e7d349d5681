"""MMDetection data set classes for the folders that ``mmship prepare`` writes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mmdet.datasets import CocoDataset
from mmengine.fileio import load

from mmship.datasets.catalog import OCCLUSION_SHIPSEG_CLASSES, SHIP, class_key
from mmship.errors import UserError
from mmship.registry import DATASETS


@DATASETS.register_module()
class ShipDataset(CocoDataset):
    """Any prepared data set.

    Classes come from the annotation file. When ``metainfo`` gives ``classes``, labels follow that
    order and are matched by name, and a labelled class that it lacks is an error. Ship-free images
    are kept unless ``filter_cfg`` says otherwise.

    Besides MMDetection's keys, a data info has ``scene`` and ``weather``, and an instance has
    ``occlusion``, where the annotation file gives them.

    Args:
        require_masks: Refuse a file with box-only instances, as a mask model must.
        one_class: Label every ship as the one class ``ship``.
    """

    METAINFO: dict[str, Any] = {}  # noqa: RUF012

    def __init__(
        self, *args: Any, require_masks: bool = False, one_class: bool = False, **kwargs: Any
    ) -> None:
        self.require_masks = require_masks
        self.one_class = one_class
        super().__init__(*args, **kwargs)

    @property
    def metainfo(self) -> dict[str, Any]:
        """The meta information, with ``classes`` even before a lazy data set is loaded."""
        if self.one_class or not self._metainfo.get('classes'):
            self._settle_classes([] if self.one_class else self._load()['categories'])
        return super().metainfo

    def _load(self) -> dict[str, Any]:
        return load(self.ann_file, file_format='json', backend_args=self.backend_args)

    def _settle_classes(self, categories: list[dict[str, Any]]) -> Sequence[str]:
        own = [entry['name'] for entry in sorted(categories, key=lambda entry: entry['id'])]
        classes = SHIP if self.one_class else tuple(self._metainfo.get('classes') or own)
        self._metainfo['classes'] = classes
        return classes

    def _match_labels(self, coco: dict[str, Any]) -> dict[int, int]:
        """Map category ids to labels."""
        classes = self._settle_classes(coco['categories'])
        names = {entry['id']: entry['name'] for entry in coco['categories']}
        if self.one_class:
            return dict.fromkeys(names, 0)
        loose = {class_key(name): label for label, name in enumerate(classes)}
        labels = {
            key: classes.index(name) if name in classes else loose[class_key(name)]
            for key, name in names.items()
            if class_key(name) in loose
        }
        used = {entry['category_id'] for entry in coco['annotations']}
        if unknown := sorted(names[key] for key in used - labels.keys()):
            raise UserError(
                f'{self.ann_file} labels the classes {unknown}, which are not among {list(classes)}'
            )
        return labels

    def load_data_list(self) -> list[dict[str, Any]]:
        """Return one data info an image, in file order."""
        coco = self._load()
        annotations = coco['annotations']
        if self.require_masks:
            bare = sum(not a.get('segmentation') and not a.get('iscrowd') for a in annotations)
            if bare:
                raise UserError(
                    f'{self.ann_file}: {bare} of {len(annotations)} instances have a box but no '
                    'mask, and this model needs masks; outline them or use a box detector'
                )
        self.cat2label = self._match_labels(coco)
        self.cat_ids = sorted(self.cat2label, key=self.cat2label.__getitem__)
        self.cat_img_map = defaultdict(list)
        by_image = defaultdict(list)
        for entry in annotations:
            by_image[entry['image_id']].append(entry)
            self.cat_img_map[entry['category_id']].append(entry['image_id'])
        return [self._data_info(image, by_image[image['id']]) for image in coco['images']]

    def _data_info(self, image: dict[str, Any], entries: list[dict[str, Any]]) -> dict[str, Any]:
        image = {**image, 'img_id': image['id']}
        info = self.parse_data_info({'raw_img_info': image, 'raw_ann_info': []})
        info.update({key: image[key] for key in ('scene', 'weather') if key in image})
        for entry in entries:
            x, y, width, height = entry['bbox']
            instance = {
                'bbox': [x, y, x + width, y + height],
                'bbox_label': self.cat2label[entry['category_id']],
                'ignore_flag': int(entry.get('iscrowd', 0)),
            }
            if entry.get('segmentation'):
                instance['mask'] = entry['segmentation']
            if 'occlusion' in entry:
                instance['occlusion'] = entry['occlusion']
            info['instances'].append(instance)
        return info


@DATASETS.register_module()
class SSDDDataset(ShipDataset):
    """SSDD, the SAR Ship Detection Dataset (Li et al. 2017; Zhang et al. 2021)."""

    METAINFO = {'classes': SHIP}  # noqa: RUF012


@DATASETS.register_module()
class HRSIDDataset(ShipDataset):
    """HRSID, the High-Resolution SAR Images Dataset (Wei et al. 2020)."""

    METAINFO = {'classes': SHIP}  # noqa: RUF012


@DATASETS.register_module()
class OcclusionShipSegDataset(ShipDataset):
    """The MAF-ORDNet paper's Occlusion ShipSeg: six ship types, or one with ``one_class``."""

    METAINFO = {'classes': OCCLUSION_SHIPSEG_CLASSES}  # noqa: RUF012
