// The `score` stage: takes a batch of scans through the bank, a tile at a time.
#pragma once

#include <functional>

#include "cells.h"

namespace wideep {

struct Batch {
  size_t count;
  const float* rss_dbm;   // [count][M]
  const bool* offline;    // or null
  size_t offline_stride;  // M, or 0 if one row holds for all scans
  const float* distance;  // [count][N] if another backend has scored the scans, or else null
};

// Nothing in it changes once it is built, so any number of threads may use it.
class Localizer {
 public:
  using Visit = std::function<void(size_t row, const Evidence&)>;

  Localizer(Bank bank, Cells cells);

  int sources() const { return bank_.sources; }
  const Cells& cells() const { return cells_; }

  // Scores each scan and hands it to `visit`, which must not call back into this.
  //
  // A cell that is proven to be more than `margin` below the likeliest, in the log of the untracked
  // posterior, may get a lower bound for its distance; kInfinity scores every cell.
  // With one thread the rows come in order. With more they come in any order, on any of the threads.
  void score_each(const Batch&, float margin, const Visit& visit, int threads = 1) const;

 private:
  void score_rows(const Batch&, size_t first, int count, float margin, const Visit&, int threads) const;
  Tile empty_tile() const;

  Bank bank_;
  Cells cells_;
  bool in_model_order_;
  size_t stride_ = 0;
  size_t products_ = 0;  // multiply-adds a scan
};

}  // namespace wideep
