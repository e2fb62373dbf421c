"""Sums jagged rows through the installed package, and prints its version and backend."""

from importlib import metadata

import ferry

array = ferry.upload([[1, 2], [3], [4, 5, 6]])
assert array.sum().download().tolist() == [3, 3, 15]
print(metadata.version("ferry-gpu"), array.device.partition(":")[0])
