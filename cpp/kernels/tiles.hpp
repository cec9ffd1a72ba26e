// The blocked loop behind every matrix of distances, organised like a matrix product.
//
// A task takes a block of x and a block of y. A stretch of y's columns is packed transposed, so
// that one vector holds the same word of several rows; a few rows of x are then broadcast against
// it, with the totals in registers. No sum across lanes is needed, however short the rows are.
//
// A Metric provides:
//   Input, Word, Lanes, Total, Result    an entry, a packed word, a vector of them, and their sums
//   kWordsPerStep, kPerWord         and, if y's words need some bits flipped, kPanelBits
//   pack(row, first, count, out)    packs entries, pads to a whole step, and returns their RowSums
//   step(total, x, y)               adds one step; x(i) and y(i) give word i as Lanes
//   concluded(sums)                 if present: a whole row's RowSums, as `finish` wants them
//   finish(total, x_sums, y_sums)   the distance; of floats, negative if it must be redone
//   pair(x, y, size)                one distance, the plain way
#pragma once

#include <optional>

#include "support/parallel.hpp"
#include "support/simd_integers.hpp"

namespace akic {

struct RowSums {
  double values = 0, magnitudes = 0, excess = 0;  // The last is what the row adds to each total.

  void operator+=(const RowSums& more) {
    values += more.values, magnitudes += more.magnitudes, excess += more.excess;
  }
};

// Sums term(x, y) over two rows, in float over short stretches and in double between them.
template <class Term>
float sum_terms(const float* x, const float* y, Index size, Term term) {
  using namespace simd;
  constexpr Index kStretch = 2048;
  double total = 0;
  for (Index first = 0; first < size; first += kStretch) {
    const Index end = std::min(size, first + kStretch);
    Floats sums[4] = {};
    Index d = first;
    for (; d + 4 * kLanes <= end; d += 4 * kLanes) {
      for (int i = 0; i < 4; ++i)
        sums[i] += term(load(x + d + i * kLanes), load(y + d + i * kLanes));
    }
    for (; d + kLanes <= end; d += kLanes) sums[0] += term(load(x + d), load(y + d));
    if (d < end) sums[1] += term(load_first(x + d, end - d), load_first(y + d, end - d));
    total += sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return float(total);
}

template <class Metric>
class Tiles {
  using Input = typename Metric::Input;
  using Word = typename Metric::Word;
  using Lanes = typename Metric::Lanes;
  using Total = typename Metric::Total;

  static constexpr Index kWords = simd::kBytes / sizeof(Word), kStep = Metric::kWordsPerStep;
  static constexpr Index kPerWord = Metric::kPerWord;
  // The register tile: rows of x by vectors of y.
  static constexpr Index kTileVectors = 2, kPanel = kTileVectors * kWords;
  static constexpr Index kTileRows = std::min<Index>(simd::kRegisters / 4, kPanel);
  // 2 KiB of a row at a time: x's tile then fits the first cache, and y's block the second.
  static constexpr Index kDepth = 2048 / sizeof(Word);

 public:
  static constexpr Index kBlockRows = 512, kBlockColumns = std::max<Index>(128, kTileRows* kPanel);

  Tiles(const Metric& metric, In<Input> x, In<Input> y) : metric_(metric), x_(x), y_(y) {
    const Index depth = std::min(kDepth, round_up(blocks_of(x.cols(), kPerWord), kWords * kStep));
    // The spare line keeps the tile's rows from sharing cache sets.
    tile_.setZero(std::max(kTileRows, kWords), depth + 64 / sizeof(Word));
    panels_.resize(kBlockColumns / kPanel, depth * kPanel);
  }

  // Fills a block of `out`.
  void compute(Index top, Index rows, Index left, Index columns, Out<typename Metric::Result> out) {
    const Index size = x_.cols(), panels = blocks_of(columns, kPanel);
    // Short rows are finished a tile at a time, so all tiles share their totals.
    const bool whole = size <= kDepth * kPerWord;
    const Index kept = whole ? kTileRows : round_up(rows, kTileRows);
    const auto totals = totals_.room(kept, kBlockColumns).data();
    x_sums_.assign(rows, {});
    y_sums_.assign(columns, {});
    for (Index first = 0; first < size; first += kDepth * kPerWord) {
      const Index count = std::min(kDepth * kPerWord, size - first);
      const Index words = round_up(blocks_of(count, kPerWord), kStep);
      for (Index j = 0; j < panels * kPanel; j += kWords) {
        for (Index i = j; i < std::min(columns, j + kWords); ++i) {
          pack(y_, left + i, first, count, i - j, y_sums_[i]);
        }
        transpose_tile(j, words);
      }
      // The next stretch of y is fetched a few lines at a time too.
      constexpr Index kLine = 64 / sizeof(Input), kLines = kDepth * kPerWord / kLine;
      const Index lines = first + count < size ? columns * kLines : 0;
      const Index at_once =
          std::min<Index>(16, blocks_of(lines, blocks_of(rows, kTileRows) * panels));
      for (Index i = 0, line = 0; i < rows; i += kTileRows) {
        const Index end = std::min(rows, i + kTileRows);
        for (Index r = i; r < end; ++r) pack(x_, top + r, first, count, r - i, x_sums_[r]);
        Total* own = totals + (whole ? 0 : i * kBlockColumns);
        if (first == 0) std::fill_n(own, kTileRows * kBlockColumns, Total{});
        // Each panel fetches its share of the next tile while it computes.
        const Index shares = blocks_of(panels, kTileRows), share = count / shares;
        const Index pace = blocks_of(4 * kPerWord, shares);
        for (Index p = 0; p < panels; ++p) {
          const Index next = std::min(i + kTileRows + p % kTileRows, rows - 1);
          const Input* upcoming = row_of(x_, top + next) + first + p / kTileRows * share;
          for (const Index last = std::min(lines, line + at_once); line < last; ++line) {
            __builtin_prefetch(
                row_of(y_, left + line / kLines) + first + count + line % kLines * kLine, 0, 2);
          }
          multiply(p, words, upcoming, pace, own + p * kPanel);
        }
        for (Index r = i; r < end && first + count == size; ++r, own += kBlockColumns) {
          finish(top + r, left, x_sums_[r], own, row_of(out, top + r) + left);
        }
      }
    }
  }

 private:
  void pack(const In<Input>& source, Index row, Index first, Index count, Index place,
            RowSums& sums) {
    sums += metric_.pack(row_of(source, row), first, count, row_of(tile_, place));
    if constexpr (requires { metric_.concluded(sums); }) {
      if (first + count == source.cols()) sums = metric_.concluded(sums);
    }
  }

  void transpose_tile(Index column, Index words) {
    using namespace simd;
    Word* target = row_of(panels_, column / kPanel) + column % kPanel;
    const Word* source = tile_.data();
    const Index stride = tile_.cols();
    for (Index w = 0; w < words; w += kWords) {
      Floats block[kWords];
#pragma GCC unroll 16
      for (Index i = 0; i < kWords; ++i) block[i] = load(source + i * stride + w);
      transpose(block);
#pragma GCC unroll 16
      for (Index i = 0; i < kWords; ++i) {
        auto lanes = Lanes(block[i]);
        if constexpr (requires { Metric::kPanelBits; }) lanes ^= Metric::kPanelBits;
        store(target + (w + i) * kPanel, lanes);
      }
    }
  }

  void finish(Index row, Index left, const RowSums own, const Total* totals,
              typename Metric::Result* __restrict out) const {
    const Metric metric = metric_;
    const RowSums* others = y_sums_.data();
    const Index columns = Index(y_sums_.size());
    for (Index j = 0; j < columns; ++j) out[j] = metric.finish(totals[j], own, others[j]);
    for (Index j = 0; std::is_floating_point_v<Input> && j < columns; ++j) {
      if (out[j] < 0) out[j] = metric.pair(row_of(x_, row), row_of(y_, left + j), x_.cols());
    }
  }

  // Inlined, this would share its registers with the caller's loops, and spill.
  [[gnu::noinline]] void multiply(Index panel, Index words, const Input* upcoming, Index pace,
                                  Total* totals) const {
    using namespace simd;
    const Word *x = tile_.data(), *y = row_of(panels_, panel);
    const Index stride = tile_.cols();
    Lanes sums[kTileRows][kTileVectors];
#pragma GCC unroll 8
    for (auto& row : sums) row[0] = row[1] = Lanes{};
    const auto advance = [&](Index w) {
#pragma GCC unroll 8
      for (Index r = 0; r < kTileRows; ++r) {
        for (Index v = 0; v < kTileVectors; ++v) {
          sums[r][v] = Metric::step(
              sums[r][v], [&](Index i) { return splat<Lanes>(x[r * stride + w + i]); },
              [&](Index i) { return load<Lanes>(y + (w + i) * kPanel + v * kWords); });
        }
      }
    };
    Index w = 0;
    for (; w + 4 <= words; w += 4) {
      __builtin_prefetch(upcoming, 0, 2);
      upcoming += pace;
#pragma GCC unroll 4
      for (Index i = 0; i < 4; i += kStep) advance(w + i);
    }
    for (; w < words; w += kStep) advance(w);

    Word lanes[kTileRows][kPanel];
#pragma GCC unroll 8
    for (Index r = 0; r < kTileRows; ++r) {
      for (Index v = 0; v < kTileVectors; ++v) store(lanes[r] + v * kWords, sums[r][v]);
    }
    for (Index r = 0; r < kTileRows; ++r) {
      for (Index j = 0; j < kPanel; ++j) totals[r * kBlockColumns + j] += lanes[r][j];
    }
  }

  const Metric& metric_;
  In<Input> x_, y_;
  Matrix<Word> tile_, panels_;
  Buffer<Total> totals_;
  std::vector<RowSums> x_sums_, y_sums_;
};

template <class Metric>
void tiled_distances(const Metric& metric, In<typename Metric::Input> x,
                     In<typename Metric::Input> y, Out<typename Metric::Result> out,
                     const Workers& workers) {
  const Index m = x.rows(), n = y.rows(), size = x.cols();
  require(y.cols() == size && size > 0 && out.rows() == m && out.cols() == n,
          "x and y must be equally wide, and the output x.rows by y.rows");
  if (n < 4) {  // Too few to repay packing; reading x is then the whole cost.
    parallel_blocks(workers, m, blocks_of(1 << 18, size), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        for (Index j = 0; j < n; ++j) out(i, j) = metric.pair(row_of(x, i), row_of(y, j), size);
      }
    });
    return;
  }

  constexpr Index kColumns = Tiles<Metric>::kBlockColumns;
  // Very long rows get lower blocks, so that an interrupt is still seen soon, and few rows get
  // enough blocks for every thread. Neither changes the order of any sum.
  const Index wanted =
      std::min<Index>((Index(1) << 29) / Index(size * sizeof(*x.data())),
                      blocks_of(m, blocks_of(workers.threads, blocks_of(n, kColumns))));
  const Index height = std::clamp<Index>(round_up(wanted, 8), 16, Tiles<Metric>::kBlockRows);
  const bool symmetric = x.data() == y.data() && m == n && x.outerStride() == y.outerStride();
  std::vector<std::pair<Index, Index>> corners;
  for (Index left = 0; left < n; left += kColumns) {
    for (Index top = symmetric ? left : 0; top < m; top += height) corners.emplace_back(top, left);
  }
  const Workers crew{m * n * size < (1 << 20) ? 1 : workers.threads, workers.poll};
  std::vector<std::optional<Tiles<Metric>>> tiles(crew.threads);
  parallel_for(crew, Index(corners.size()), [&](Index task, int thread) {
    if (!tiles[thread]) tiles[thread].emplace(metric, x, y);
    const auto [top, left] = corners[task];
    const Index bottom = std::min(m, top + height), columns = std::min(kColumns, n - left);
    tiles[thread]->compute(top, bottom - top, left, columns, out);
    for (Index j = left; symmetric && j < left + columns; ++j) {
      for (Index i = std::max(top, left + columns); i < bottom; ++i) out(j, i) = out(i, j);
    }
  });
}

}  // namespace akic
