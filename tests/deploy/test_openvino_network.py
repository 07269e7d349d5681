import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from mmship.deploy.openvino_network import OpenVINONetwork, ov

RACE = """
import sys, threading
from mmship.deploy.openvino_network import ov

sys.setswitchinterval(1e-6)
start = threading.Barrier(4)
threads = [
    threading.Thread(target=lambda: (start.wait(), ov.Type.u8.to_dtype())) for _ in range(4)
]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
"""


def test_threads_may_make_their_first_calls_at_once():
    for _ in range(4):  # Unguarded, most processes hang.
        assert subprocess.run([sys.executable, '-c', RACE], timeout=120).returncode == 0


def test_a_loaded_shape_runs_while_another_compiles(monkeypatch):
    image = ov.opset13.parameter([1, -1, -1, 3], np.uint8)
    network = OpenVINONetwork(ov.Model([ov.opset13.add(image, image)], [image]), threads=2)
    small, large = np.ones((2, 2, 3), np.uint8), np.full((4, 4, 3), 3, np.uint8)
    network(small)
    began, may_end, compile_shape = Event(), Event(), network._compile

    def slow(*key):
        began.set()
        assert may_end.wait(20)
        return compile_shape(*key)

    monkeypatch.setattr(network, '_compile', slow)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(network, large)
        assert began.wait(20)
        assert (network(small)[0] == 2).all()
        may_end.set()
        assert (waiting.result()[0] == 6).all()
