// The kernel for ARM with the dot product: the Raspberry Pi 5, the Jetson Orin, and Macs.
#include "kernels/kernel.h"

#ifdef WIDEEP_ARM
#include <arm_neon.h>

#ifdef __clang__
WIDEEP_BEGIN_TARGET("dotprod")
#else
WIDEEP_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#endif

#include "kernels/kernel_of.h"
#include "kernels/neon.h"

namespace wideep {
namespace {

struct Dotprod : NeonShared {
  static constexpr int kScans = 4;

  static Bytes repeat_bytes(const void* from) { return vreinterpretq_s8_s32(vdupq_n_s32(four_bytes(from))); }
  static Ints dot(Ints sum, Bytes input, Bytes weights) { return vdotq_s32(sum, input, weights); }
};

}  // namespace

const Kernel kDotprod = kernel_of<Dotprod>("dotprod");

}  // namespace wideep

WIDEEP_END_TARGET
#endif
