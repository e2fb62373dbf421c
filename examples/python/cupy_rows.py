"""Doubles jagged rows with a[i][j] in a CuPy kernel. It needs a GPU."""

import cupy
import ferry
import numpy as np

rows = [np.arange(length, dtype=np.float32) for length in (58, 0, 1211, 300)]

# [kernel]
SOURCE = """
extern "C" __global__ void twice(float **a, const long long *offsets) {
    int i = blockIdx.x;
    for (int j = threadIdx.x; j < offsets[i + 1] - offsets[i]; j += blockDim.x) a[i][j] *= 2;
}"""

a = ferry.upload(rows, pointers=True)
arguments = cupy.from_dlpack(a.pointers), cupy.from_dlpack(a.offsets)
cupy.RawKernel(SOURCE, "twice")((len(a),), (128,), arguments)
doubled = a.download()
# [/kernel]

assert all(np.array_equal(new, 2 * old) for new, old in zip(doubled, rows, strict=True))
print("every element is doubled")
