"""Sums jagged rows in a Triton kernel, which finds each through the table of pointers.

With no GPU: FERRY_BACKEND=cpu TRITON_INTERPRET=1 python triton_rows.py
"""

import ferry
import numpy as np
import torch
import triton
import triton.language as tl

rows = [np.arange(length, dtype=np.float32) for length in (58, 0, 1211, 300)]


# [kernel]
@triton.jit
def sum_rows(pointers, offsets, sums, WIDTH: tl.constexpr):
    i, j = tl.program_id(0), tl.arange(0, WIDTH)
    row = tl.load(pointers + i).to(tl.pointer_type(tl.float32))
    length = tl.load(offsets + i + 1) - tl.load(offsets + i)
    tl.store(sums + i, tl.sum(tl.load(row + j, mask=j < length, other=0)))


a = ferry.upload(rows, pointers=True)
sums = torch.empty(len(a), device=a.device)
width = triton.next_power_of_2(int(a.lengths.max()))
sum_rows[(len(a),)](a.pointers.to_torch(), a.offsets.to_torch(), sums, width)
# [/kernel]

assert sums.tolist() == [row.sum() for row in rows]
print("every row is summed")
