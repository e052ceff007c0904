// The kernel for every 64-bit ARM: the Raspberry Pi 3 and 4, and the Jetson Nano.
#include "kernel.h"

#ifdef WIDEEP_ARM
#include <arm_neon.h>

#include "kernel_of.h"
#include "neon.h"

namespace wideep {
namespace {

struct Neon : NeonShared {
  // The first two bytes of each lane, and its last two: a load splits them for free, and then one
  // widening multiply and one multiply-add leave each lane's products side by side.
  using Bytes = int16x4x2_t;

  static Bytes load_bytes(const void* from) { return vld2_s16(static_cast<const int16_t*>(from)); }
  static Bytes repeat_bytes(const void* from) { return vld2_dup_s16(static_cast<const int16_t*>(from)); }
  static Ints dot(Ints sum, Bytes input, Bytes weights) {
    const auto first = vmull_s8(vreinterpret_s8_s16(input.val[0]), vreinterpret_s8_s16(weights.val[0]));
    return vpadalq_s16(
        sum, vmlal_s8(first, vreinterpret_s8_s16(input.val[1]), vreinterpret_s8_s16(weights.val[1])));
  }
};

}  // namespace

constexpr Kernel kNeon = kernel_of<Neon>("neon");

}  // namespace wideep
#endif
