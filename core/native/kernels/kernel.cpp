// Asks the CPU which kernels it can run.
#include "kernels/kernel.h"

#if defined(_WIN32)
#include <intrin.h>
#include <windows.h>
#elif defined(WIDEEP_ARM) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace wideep {
namespace {

#if defined(WIDEEP_X86) && defined(_MSC_VER)
bool has_avx2() { return IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE); }
bool has_avx512vnni() {
  int leaf[4];
  __cpuidex(leaf, 7, 0);
  const bool bw = leaf[1] >> 30 & 1, vnni = leaf[2] >> 11 & 1;
  return IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE) && bw && vnni;
}
#elif defined(WIDEEP_X86)
bool has_avx2() { return __builtin_cpu_supports("avx2"); }
bool has_avx512vnni() { return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni"); }
#elif defined(WIDEEP_ARM)
bool has_dotprod() {
#if defined(__linux__)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(_WIN32)
  return IsProcessorFeaturePresent(PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE);
#elif defined(__ARM_FEATURE_DOTPROD)  // every Mac
  return true;
#else
  return false;
#endif
}
#endif

std::vector<const Kernel*> detect() {
  std::vector<const Kernel*> found;
#if defined(WIDEEP_X86)
  if (has_avx512vnni()) found.push_back(&kAvx512Vnni);
  if (has_avx2()) found.push_back(&kAvx2);
#elif defined(WIDEEP_ARM)
  if (has_dotprod()) found.push_back(&kDotprod);
  found.push_back(&kNeon);
#endif
  found.push_back(&kPortable);
  return found;
}

}  // namespace

const std::vector<const Kernel*>& kernels() {
  static const std::vector<const Kernel*> found = detect();
  return found;
}

}  // namespace wideep
