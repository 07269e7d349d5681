"""Runs a head's box and mask towers only around the cells that score as ships.

They are a fifth of MAF-ORDNet's work, and nearly every cell is water.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mmship.deploy.openvino_network import OpenVINONetwork, ov
from mmship.runtime.decoding import sigmoid

WINDOW = 12  # Cells a side, which hold all the cells that find one ship.
# A window costs as much as this many cells of a whole map.
WINDOW_COST = 250
Box = tuple[slice, slice]


def _walk(tensors: Sequence[Any], known: set[int]) -> tuple[set[int], list[Any]]:
    """The ids of the nodes that lead to ``tensors``, back to the ``known``; and their inputs."""
    seen, edges, pending = set(), [], list(tensors)
    while pending:
        node = (tensor := pending.pop()).get_node()
        if node.get_instance_id() in known:
            edges.append(tensor)
        elif node.get_instance_id() not in seen:
            seen.add(node.get_instance_id())
            pending += node.input_values()
    return seen, edges


def _transposed(tensor: Any, *order: int) -> Any:
    return ov.opset13.transpose(tensor, np.array(order)).output(0)


def _model(outputs: Sequence[Any], inputs: Sequence[Any]) -> Any:
    """Default names count all that a process has made, and are part of a compiled model's key."""
    model = ov.Model(list(outputs), list(inputs), 'part')
    for number, node in enumerate(model.get_ordered_ops()):
        node.set_friendly_name(str(number))
        for port in node.outputs():
            port.set_names({f'{number}:{port.get_index()}'})
    return model


def _split(model: Any) -> tuple[Any, list[Any]] | None:
    """A trunk, and the towers of each level; None unless those read one map and nothing else.

    The trunk gives the logits, any prototypes, and then each level's (1, H, W, C) map.
    """
    model = model.clone()
    logits, *sparse = (result.input_value(0) for result in model.get_results())
    dense = [logits, *sparse[2:]]
    shared = _walk(dense, set())[0]
    maps, towers = [], []
    for ends in zip(*(joined.get_node().input_values() for joined in sparse[:2]), strict=True):
        own, edges = _walk(ends, shared)
        read = {edge for edge in edges if edge.get_partial_shape().is_dynamic}  # Not weights.
        if len(read) != 1:
            return None
        source = read.pop()
        maps.append(_transposed(source, 0, 2, 3, 1))
        window = ov.opset13.parameter(maps[-1].get_partial_shape(), source.get_element_type())
        entry = _transposed(window, 0, 3, 1, 2)
        for port in source.get_target_inputs():
            if port.get_node().get_instance_id() in own:
                port.replace_source_output(entry)
        towers.append(_model(ends, [window]))
    return _model([*dense, *maps], model.get_parameters()), towers


def cover(wanted: np.ndarray, reach: int) -> Iterator[tuple[Box, Box]]:
    """Windows of an (H, W) mask, each with its exact part; those parts cover every true cell.

    Within ``reach`` of a window's edge, a result is exact only where the map ends there too.
    """
    left = wanted.copy()
    while left.any():
        spans = []
        row, column = divmod(int(left.argmax()), left.shape[1])
        # This cell is the top of a ship's patch, which goes on downward and to both sides.
        for first, side in zip((row - reach, column - WINDOW // 2), left.shape, strict=True):
            start = max(min(first, side - WINDOW), 0)
            stop = min(start + WINDOW, side)
            exact = slice(start + reach * (start > 0), stop - reach * (stop < side))
            spans.append((slice(start, stop), exact))
        window, part = zip(*spans, strict=True)
        left[part] = False
        yield window, part


class SparseNetwork:
    """An :class:`OpenVINONetwork` whose bins and coefficients hold only above a score."""

    def __init__(
        self, trunk: Any, towers: Sequence[Any], reach: int, threads: int, **options: str
    ) -> None:
        self.trunk, *self.towers = (
            OpenVINONetwork(part, threads, **options) for part in (trunk, *towers)
        )
        self.reach, self.workers = reach, self.trunk.workers
        self.widths = [output.get_partial_shape()[2].get_length() for output in towers[0].outputs]

    def _level(self, level: int, x: np.ndarray, wanted: np.ndarray, alone: bool) -> list:
        """The (H * W, width) outputs of a level's towers, for its (H, W, C) map."""
        windows = []
        for pair in cover(wanted, self.reach):
            windows.append(pair)
            if len(windows) * WINDOW_COST > wanted.size:
                return self.towers[level](x, alone)
        outputs = [np.zeros((*wanted.shape, width), np.float32) for width in self.widths]
        for window, part in windows:
            cells = np.ascontiguousarray(x[window])
            inner = [
                slice(p.start - w.start, p.stop - w.start)
                for p, w in zip(part, window, strict=True)
            ]
            for whole, piece in zip(outputs, self.towers[level](cells, alone), strict=True):
                whole[part] = piece.reshape(*cells.shape[:2], -1)[*inner]
        return [output.reshape(wanted.size, -1) for output in outputs]

    def __call__(self, image: np.ndarray, alone: bool = True, thr: float = 0) -> list[np.ndarray]:
        logits, *rest = self.trunk(image, alone)
        prototypes, maps = rest[: -len(self.towers)], rest[-len(self.towers) :]
        ends = np.cumsum([x.shape[0] * x.shape[1] for x in maps])
        wanted = np.split((sigmoid(logits) > thr).any(1), ends)
        levels = [
            self._level(level, x, wanted[level].reshape(x.shape[:2]), alone)
            for level, x in enumerate(maps)
        ]
        return [logits, *map(np.concatenate, zip(*levels, strict=True)), *prototypes]


def open_network(model: Any, reach: int | None, threads: int, **options: str) -> Any:
    """A :class:`SparseNetwork` if the towers see only ``reach`` cells around, or else a whole."""
    if reach is not None and (parts := _split(model)):
        return SparseNetwork(*parts, reach, threads, **options)
    return OpenVINONetwork(model, threads, **options)
