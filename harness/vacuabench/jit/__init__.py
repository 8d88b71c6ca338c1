"""The layer over numba: kernels, structs, intrinsics, and the cache of compiled code."""
