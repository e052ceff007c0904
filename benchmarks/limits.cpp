// What one core of this CPU can do at most. benchmarks/speed.py compiles it for the machine at hand.
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include KERNEL_FILE

namespace {

using V = wideep::KERNEL_PRIMITIVES;
using Floats = float __attribute__((vector_size(4 * V::kLanes)));
constexpr int kChains = 12, kSteps = 200000;

// The best of many short runs, in operations a second.
template <class Run>
double rate(double operations, Run run) {
  std::chrono::duration<double> best(1e9);
  for (int turn = 0; turn < 40; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return operations / best.count();
}

// Makes the compiler forget what a register holds, at no cost.
template <class Vector>
WIDEEP_INLINE void forget(Vector& vector) {
#ifdef WIDEEP_X86
  asm volatile("" : "+v"(vector));
#else
  asm volatile("" : "+w"(vector));
#endif
}

template <class Sum, class Input, class Step>
double multiply_adds(int each_step, Step step) {
  return rate(double(kSteps) * kChains * each_step, [step] {
    Sum sums[kChains] = {};
    Input input{};
    for (int left = kSteps; left > 0; --left) {
#pragma GCC unroll 12
      for (Sum& sum : sums) forget(input), sum = step(sum, input), forget(sum);
    }
  });
}

double bytes_read(size_t bytes) {
  const wideep::Aligned<Floats> memory(bytes / sizeof(Floats));
  return rate(bytes, [&memory] {
#pragma GCC unroll 4
    for (Floats vector : memory) forget(vector);
  });
}

}  // namespace

// Prints int8 and float multiply-adds a second, and then the bytes a second at which it reads each size
// given.
int main(int count, char** sizes) {
  std::printf("%g", multiply_adds<V::Ints, V::Bytes>(4 * V::kLanes,
                                                     [](auto sum, auto in) { return V::dot(sum, in, in); }));
  std::printf(" %g",
              multiply_adds<Floats, Floats>(V::kLanes, [](auto sum, auto in) { return sum + in * in; }));
  for (int index = 1; index < count; ++index) std::printf(" %g", bytes_read(std::atol(sizes[index])));
}
