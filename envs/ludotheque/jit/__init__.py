"""All that touches Numba's insides: kernels, their cache, the record, bits, lanes and threads."""
