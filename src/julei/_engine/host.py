"""The sizes of vectors and register tiles, for the processor that Numba compiles for."""

from numba.core.registry import cpu_target

# With NUMBA_CPU_FEATURES="" the list is empty, and any processor runs the narrower vectors.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
HAS_AVX512 = "+avx512f" in _FEATURES
# One instruction multiplies and adds the four bytes of each 32-bit lane (VNNI), or its two halves (AVX2).
HAS_CODE_PRODUCTS = "+avx2" in _FEATURES
CODES_PER_LANE = 4 if HAS_AVX512 and "+avx512vnni" in _FEATURES else 2

# A vector is two AVX-512 registers, two AVX2 registers or four NEON registers. A register tile is COLUMNS
# vectors: half of all registers in each case, and enough independent sums to hide a multiply-add's latency.
VECTOR_BYTES = 128 if HAS_AVX512 else 64
COLUMNS = 8 if HAS_AVX512 else 4

LANES = VECTOR_BYTES // 4  # of a float32 vector
# Sums across lanes use this many on every host, so that all hosts round them alike.
SUM_LANES = 8
