#include "features/cells.hpp"

#include "support/weighted_sum.hpp"

namespace akic {
namespace {

using namespace simd;

// The distinct windows along one axis, in the order of their first pixel.
struct Samples {
  struct Sample {
    Index first, kernel;
  };
  std::vector<Sample> distinct;
  Matrix<Index> of_cell;  // (grid position, cell) -> place in `distinct`

  Samples(const Grid& grid, const CellWindow& window, Index begin, Index end)
      : of_cell(end - begin, window.cells) {
    const Index kernels = window.taps.rows(), origin = grid.margin + begin * grid.step;
    const auto key = [&](Index i, Index c) {
      return (i * grid.step + c * window.spacing) * kernels + (kernels == 1 ? 0 : c);
    };
    std::vector<int> places(key(of_cell.rows() - 1, window.cells - 1) + 1);
    for (Index i = 0; i < of_cell.rows(); ++i) {
      for (Index c = 0; c < window.cells; ++c) places[key(i, c)] = 1;
    }
    distinct.reserve(of_cell.size());
    for (Index first = 0, k = 0; k < Index(places.size()); ++first) {
      for (Index kernel = 0; kernel < kernels; ++kernel, ++k) {
        if (std::exchange(places[k], int(size()))) {
          distinct.push_back({origin + window.offset + first, kernel});
        }
      }
    }
    for (Index i = 0; i < of_cell.rows(); ++i) {
      for (Index c = 0; c < window.cells; ++c) of_cell(i, c) = places[key(i, c)];
    }
  }

  Index size() const { return Index(distinct.size()); }
};

// Filters image rows at the sampled columns.
class RowFilter {
 public:
  RowFilter(const Samples& columns, const CellWindow& window, Index width, Index depth)
      : width_(width), depth_(depth), paired_(kOctetLanes > depth) {
    // Where a vector has room for two pixels' eight values, it takes two taps at once.
    const Index n_taps = window.taps.cols(), per_step = paired_ ? 2 : 1;
    steps_ = blocks_of(n_taps, per_step);
    taps_.setZero(window.taps.rows(), steps_ * kOctetLanes);
    for (Index i = 0; i < n_taps * kOctetLanes / per_step; ++i) {
      taps_.col(i) = window.taps.col(i * per_step / kOctetLanes);
    }
    const Index first = columns.distinct.front().first;
    left_ = first < 0 ? -first : first % 2;  // The first sample then starts a cache line.
    right_ = std::max<Index>(0, columns.distinct.back().first + steps_ * per_step - width);
    line_.resize(left_ + width + right_, depth);
    // A group shares its taps. Spare places repeat its last sample.
    for (Index kernel = 0; kernel < taps_.rows(); ++kernel) {
      int filled = 0;
      for (Index s = 0; s < columns.size(); ++s) {
        if (columns.distinct[s].kernel != kernel) continue;
        if (filled == 0) groups_.push_back({.taps = row_of(taps_, kernel)});
        Group& group = groups_.back();
        std::fill(group.pixels + filled, std::end(group.pixels),
                  row_of(line_, left_ + columns.distinct[s].first));
        std::fill(group.places + filled, std::end(group.places), s * depth);
        filled = (filled + 1) % kGroup;
      }
    }
  }

  void apply(CellDescriber& describer, Index y, float* out) {
    describer.pixels(y, row_of(line_, left_));
    for (Index x = 0; x < left_ + right_; ++x) {
      const float* edge = row_of(line_, x < left_ ? left_ : left_ + width_ - 1);
      float* target = row_of(line_, x < left_ ? x : x + width_);
      for (Index d = 0; d < depth_; d += 8) store(target + d, load<Octet>(edge + d));
    }
    paired_ ? filter<true>(out) : filter<false>(out);
  }

 private:
  static constexpr int kGroup = 8;  // Samples summed at once, to hide the latency.

  struct Group {
    const float *taps, *pixels[kGroup] = {};
    Index places[kGroup] = {};
  };

  template <bool paired>
  void filter(float* out) const {
    const Index depth = paired ? 8 : depth_, hop = paired ? 16 : depth, steps = steps_;
    for (const auto& [taps, pixels, places] : groups_) {
      for (Index d = 0; d < depth; d += kOctetLanes) {
        Octets totals[kGroup] = {};
        Index t = 0, at = d;
        do {
#pragma GCC unroll 8
          for (Index j = 0; j < kGroup; ++j) {
            const Octets values = load<Octets>(pixels[j] + at);
            totals[j] += load<Octets>(taps + t * kOctetLanes) * values;
          }
          at += hop;
        } while (++t < steps);
#pragma GCC unroll 8
        for (Index j = 0; j < kGroup; ++j) {
          if constexpr (paired) {
            const auto halves = load<Halves<Octets>>(&totals[j]);
            store(out + places[j] + d, halves.low + halves.high);
          } else {
            store(out + places[j] + d, totals[j]);
          }
        }
      }
    }
  }

  const Index width_, depth_;
  const bool paired_;
  Index steps_, left_, right_;
  Matrix<float> taps_, line_;
  std::vector<Group> groups_;
};

}  // namespace

void pool_rows(const Image& image, const Grid& grid, const CellWindow& window, Index depth,
               Index begin, Index end, CellDescriber& describer, GridOutput& out) {
  const Samples columns(grid, window, 0, grid.columns), rows(grid, window, begin, end);
  const Index taps = window.rows_summed ? 1 : window.taps.cols();
  const Index last = window.cells - 1, size = columns.size() * depth;
  // A row of cells is padded to whole vectors, and to the least that `weighted_sum` takes at once.
  const Index stride = std::max<Index>(round_up(size, kLanes), 8 * kLanes);
  RowFilter filter(columns, window, image.width(), depth);

  // Two rings: filtered image rows, and rows of finished cells.
  Matrix<float> filtered = Matrix<float>::Zero(taps, stride);
  Matrix<float> pooled((rows.of_cell.col(last) - rows.of_cell.col(0)).maxCoeff() + 1, stride);
  std::vector<const float*> sources(taps);
  std::vector<Index> row_starts(window.cells);
  const Matrix<Index> column_starts = depth * columns.of_cell;

  Index next_y = 0, next_sample = 0;
  for (Index i = 0; i < end - begin; ++i) {
    for (; next_sample <= rows.of_cell(i, last); ++next_sample) {
      const auto& sample = rows.distinct[next_sample];
      for (Index t = 0; t < taps; ++t) {
        const Index y = std::clamp<Index>(sample.first + t, 0, image.height() - 1);
        sources[t] = row_of(filtered, y % taps);
        if (y < next_y) continue;
        filter.apply(describer, y, row_of(filtered, y % taps));
        next_y = y + 1;
      }
      float* target = row_of(pooled, next_sample % pooled.rows());
      weighted_sum(sources, row_of(window.taps, sample.kernel), stride, target);
      describer.finish(target, columns.size());
    }
    for (Index r = 0; r <= last; ++r) row_starts[r] = rows.of_cell(i, r) % pooled.rows() * stride;
    for (Index j = 0; j < grid.columns; j += Room::kMost) {
      const Index count = std::min(Room::kMost, grid.columns - j);
      describer.describe(
          {pooled.data(), row_starts.data(), row_of(column_starts, j), window.cells, count},
          out.take(begin + i, j, count));
    }
  }
}

}  // namespace akic
