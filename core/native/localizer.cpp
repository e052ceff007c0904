#include "localizer.h"

#include <atomic>
#include <future>

namespace wideep {
namespace {

// Scans in a tile. A block's weights are fetched once for all of them.
constexpr int kTile = 24, kWideTile = 72;
// Less work than this, in multiply-adds, does not pay for starting a thread.
constexpr size_t kThreadWorth = 10'000'000;

// Calls `work(take)` on each thread; `take` hands out 0, 1, 2... to whichever asks first.
template <class Work>
void share_out(int threads, Work work) {
  std::atomic<size_t> next{0};
  const auto take = [&next] { return next.fetch_add(1, std::memory_order_relaxed); };
  std::vector<std::future<void>> others;
  for (int other = 1; other < threads; ++other) others.push_back(std::async(std::launch::async, work, take));
  work(take);
  for (auto& other : others) other.get();
}

}  // namespace

Localizer::Localizer(Bank bank, Cells cells)
    : bank_(std::move(bank)),
      cells_(std::move(cells)),
      in_model_order_(std::is_sorted(bank_.place.begin(), bank_.place.end())) {
  for (const Layer& layer : bank_.layers) {
    stride_ = std::max(stride_, size_t{4} * cells_.kernel->lanes * layer.quads);
    products_ += layer.weights.size();
  }
}

Tile Localizer::empty_tile() const {
  thread_local struct {
    Aligned<int16_t> levels;
    Aligned<uint8_t> bytes;
    Aligned<int32_t> sums;
  } scratch;
  const size_t scans = bank_.wide() ? kWideTile : kTile, units = scans * stride_,
               sums = scans * cells_.kernel->lanes;
  Tile tile{};
  tile.stride = stride_;
  tile.levels = at_least(scratch.levels, 2 * units), tile.emphasis = tile.levels + units;
  tile.input = at_least(scratch.bytes, 3 * units);
  tile.hidden[0] = tile.input + units, tile.hidden[1] = tile.input + 2 * units;
  tile.energy = at_least(scratch.sums, 2 * sums), tile.error = tile.energy + sums;
  return tile;
}

void Localizer::score_rows(const Batch& batch, size_t first, int count, float margin, const Visit& visit,
                           int threads) const {
  thread_local struct {
    Aligned<int16_t> levels;
    Aligned<float> distances;
  } scratch;
  const Kernel& kernel = *cells_.kernel;
  const size_t sources = bank_.sources, places = bank_.places(), cells = cells_.count();
  int16_t* levels = at_least(scratch.levels, count * (sources + 1));
  float* distances = at_least(scratch.distances, count * places + cells);

  Evidence scans[kWideTile];
  const Evidence* all[kWideTile];
  for (int scan = 0; scan < count; ++scan) {
    const size_t row = first + scan;
    const bool* offline = batch.offline ? batch.offline + row * batch.offline_stride : nullptr;
    scans[scan] = kernel.scale(bank_, batch.rss_dbm + row * sources, offline, levels + scan * (sources + 1));
    scans[scan].distance = distances + scan * places;
    all[scan] = &scans[scan];
  }

  if (!batch.distance) {
    share_out(threads, [&](auto take) {
      Tile tile = empty_tile();
      tile.scans = all, tile.count = count;
      tile.any_offline =
          std::any_of(scans, scans + count, [](const Evidence& scan) { return scan.any_offline; });
      for (int block; (block = int(take())) < bank_.blocks;) kernel.score(bank_, block, tile);
    });
  }

  float* by_cell = distances + count * places;
  for (int scan = 0; scan < count; ++scan) {
    Evidence& evidence = scans[scan];
    if (batch.distance) {
      std::copy_n(batch.distance + (first + scan) * cells, cells, evidence.distance);
    } else if (!in_model_order_) {
      for (size_t cell = 0; cell < cells; ++cell) by_cell[cell] = evidence.distance[bank_.place[cell]];
      evidence.distance = by_cell;
    }
    visit(first + scan, evidence);
  }
}

void Localizer::score_each(const Batch& batch, float margin, const Visit& visit, int threads) const {
  const size_t tile = bank_.wide() ? kWideTile : kTile, tiles = (batch.count + tile - 1) / tile;
  threads = int(std::clamp<size_t>(batch.count * products_ / kThreadWorth, 1, threads));
  // Threads take whole tiles if there are enough to go round, and else share each tile's blocks.
  const bool by_tile = tiles >= size_t(threads);
  share_out(by_tile ? threads : 1, [&](auto take) {
    for (size_t first; (first = take() * tile) < batch.count;) {
      score_rows(batch, first, int(std::min(tile, batch.count - first)), margin, visit,
                 by_tile ? 1 : threads);
    }
  });
}

}  // namespace wideep
