#include "cells.h"

namespace wideep {
namespace {

void weigh(const Aligned<float>& start, const float* distance, float width, float* out) {
  const float rate = 1 / width;
  const float* from = start.data();
  const int count = int(start.size());
#pragma omp simd
  for (int i = 0; i < count; ++i) out[i] = from[i] - distance[i] * rate;
}

}  // namespace

Labelling labelling_of(Aligned<int32_t> label) {
  Labelling result;
  const int labels = *std::max_element(label.begin(), label.end()) + 1;
  result.first.assign(labels, -1), result.last.assign(labels, -1);
  for (int cell = 0; cell < int(label.size()); ++cell) {
    const int own = label[cell];
    if (result.runs.empty() || result.runs.back().label != own) result.runs.push_back({cell, cell, own});
    ++result.runs.back().end;
    if (result.first[own] < 0) result.first[own] = cell;
    result.last[own] = cell;
  }
  result.label = std::move(label);
  return result;
}

void Cells::log_likelihood(const float* distance, float width, float* out) const {
  weigh(offset, distance, width, out);
}

void Cells::normalise(float* values) const {
  const int cells = count();
  const float share = 1 / kernel->exponentiate(values, cells, kEveryCell);
#pragma omp simd
  for (int i = 0; i < cells; ++i) values[i] *= share;
}

void Cells::posterior(const Evidence& evidence, float* out) const {
  weigh(log_start, evidence.distance, width(evidence.variance), out);
  normalise(out);
}

Fix Cells::fix(const float* posterior, const Evidence& evidence) const {
  if (evidence.heard == 0) return nowhere(kUnknown);
  thread_local Aligned<float> scratch;
  const Estimate at = kernel->estimate(table, posterior, at_least(scratch, 2 * count()));
  const float *distance = evidence.distance, limit = fusion.misfit_limit * evidence.length;
  const int cells = count();
  int fits = 0;
#pragma omp simd reduction(| : fits)
  for (int i = 0; i < cells; ++i) fits |= distance[i] <= limit;
  const float least_m = fusion.least_spread_m;
  return {origin_x + at.x,
          origin_y + at.y,
          fusion.radius_gain * std::sqrt(at.spread_m * at.spread_m + least_m * least_m),
          table.storeys.first[at.storey],
          table.zones.first[at.zone],
          evidence.heard,
          fits ? kLive : kUnknown};
}

Fix Cells::fuse(const Evidence& evidence) const {
  thread_local Aligned<float> scratch;
  float* weight = at_least(scratch, count());
  weigh(log_start, evidence.distance, width(evidence.variance), weight);
  kernel->exponentiate(weight, count(), margin);
  return fix(weight, evidence);
}

}  // namespace wideep
