"""The sizes of vectors and register tiles, for the processor that Numba compiles for."""

from llvmlite import binding
from numba.core.registry import cpu_target

_MULTIPLY_ADD = """
define void @multiply_add(<8 x float>* %p) {
  %x = load <8 x float>, <8 x float>* %p
  %y = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %x, <8 x float> %x, <8 x float> %x)
  store <8 x float> %y, <8 x float>* %p
  ret void
}
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
"""


def _multiply_add_assembly(triple: str, name: str, features: str) -> str:
    """Return the processor's code for a multiply-add, which also shows the features that its name implies."""
    machine = binding.Target.from_triple(triple).create_target_machine(name, features, opt=0)
    return str(machine.emit_assembly(binding.parse_assembly(_MULTIPLY_ADD)))


_TARGET = cpu_target.target_context.codegen().magic_tuple()
_ASSEMBLY = _multiply_add_assembly(*_TARGET)
# Old and emulated x86 processors, and NUMBA_CPU_NAME=generic, multiply and add apart, perhaps in 16-byte registers.
HAS_FMA = "mulps" not in _ASSEMBLY
_HAS_ONLY_SSE = not HAS_FMA and "ymm" not in _ASSEMBLY

# With NUMBA_CPU_FEATURES="" the list is empty, and any processor runs the narrower vectors.
_FEATURES = _TARGET[2].split(",")
HAS_AVX512 = "+avx512f" in _FEATURES
# One instruction multiplies and adds the four bytes of each 32-bit lane (VNNI), or its two halves (AVX2, SSE2).
HAS_CODE_PRODUCTS = "+avx2" in _FEATURES or _HAS_ONLY_SSE
CODES_PER_LANE = 4 if HAS_AVX512 and "+avx512vnni" in _FEATURES else 2

# A vector is two AVX-512 registers, two AVX2 registers or four NEON registers. A register tile is COLUMNS
# vectors: half of all registers in each case, and enough independent sums to hide a multiply-add's latency.
VECTOR_BYTES = 128 if HAS_AVX512 else 64
COLUMNS = 8 if HAS_AVX512 else 4
COLUMNS_PER_PASS = 2 if _HAS_ONLY_SSE else COLUMNS  # a whole tile would take all of SSE's registers

LANES = VECTOR_BYTES // 4  # of a float32 vector
# Sums across lanes use this many on every host, so that all hosts round them alike.
SUM_LANES = 8
