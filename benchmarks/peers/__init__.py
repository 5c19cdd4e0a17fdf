"""Some of the workloads, written for other frameworks. See __main__.py."""

from collections.abc import Callable, Mapping
from typing import Any

Array = Any  # of NumPy or JAX, whose packages only the peers' own interpreter has
Tensors = Mapping[str, Array]  # what `workloads --save` wrote
Step = Callable[[], Array]
