#include "plan/windows.hpp"

#include <numeric>

#include "plan/plan.hpp"
#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

// On a coarse level, whole margins would leave too few descriptors. They get at most this share of
// the room that a descriptor has to move in.
constexpr double kMostForMargins = 0.6;
constexpr Index kAhead = 12;  // Shares, whose descriptors are fetched.

// One axis of a lattice.
struct Line {
  std::vector<float> positions;
  std::vector<Holders> holders;
  double thinning;  // An image's descriptors for each one of a window's.
};

// `own` has the positions in an image of a window's size. `side` is that of the whole image.
Line shared_line(const DenseSampling& sampling, const Lattice& lattice,
                 const std::vector<float>& own, const Windows& windows, Index side) {
  const Index step = lattice.grid.step, level = Pyramid::zoomed(side, lattice.zoom);
  const Index points = (level - sampling.extent) / step + 1;
  const double room = double(Pyramid::zoomed(windows.size, lattice.zoom) - sampling.extent);
  const double inside = room - std::min(2.0 * double(sampling.margin), kMostForMargins * room);
  const Index n = std::clamp<Index>(std::lround((inside + 1) / double(step)), 1, std::ssize(own));
  Line line{std::vector<float>(points), std::vector<Holders>(points),
            double(own.size()) / double(n)};
  for (Index w = 0; w < windows.count(); ++w) {
    const double centre =
        (windows.starts[w] + double(windows.size) / 2) * double(level) / double(side);
    const double middle = (centre - double(sampling.extent) / 2) / double(step);
    const Index first = std::clamp<Index>(std::lround(middle - double(n - 1) / 2), 0, points - n);
    for (Holders& holders : std::span(line.holders).subspan(first, n)) {
      holders = {holders.end ? holders.first : std::uint8_t(w), std::uint8_t(w + 1)};
    }
  }
  for (Index i = 0; i < points; ++i) {
    const float along = n > 1 ? float(i % n) / float(n - 1) : 0.5f;
    line.positions[i] = own.front() + along * (own.back() - own.front());
  }
  return line;
}

}  // namespace

SharedLattices::SharedLattices(const DenseSampling& sampling, const Pyramid& pyramid,
                               const Windows& down, const Windows& across) {
  for (const Lattice& own : sampling.lattices(down.size, across.size)) {
    if (own.grid.size() == 0) continue;
    const Line y = shared_line(sampling, own, own.ys, down, pyramid.height(1));
    const Line x = shared_line(sampling, own, own.xs, across, pyramid.width(1));
    const Grid grid{std::ssize(y.positions), std::ssize(x.positions), own.grid.step, 0};
    const double weight = own.weight * y.thinning * x.thinning;
    lattices.push_back({own.zoom, grid, weight, x.positions, y.positions});
    for (const Holders row : y.holders) {
      for (const Holders column : x.holders) holders.emplace_back(row, column);
    }
  }
}

WindowSums::WindowSums(const Vocabulary& vocabulary, Index cells, int order,
                       const SharedLattices& shared)
    : vocabulary_(vocabulary),
      shared_(shared),
      cells_(cells),
      size_(vocabulary.means.cols()),
      order_(order) {
  require(vocabulary.size() <= 1 << 24 && cells <= 1 << 8, "there are too many words or cells");
  shares_.reserve(3 * shared.holders.size());
}

void WindowSums::add(const Assignment& assignment, const std::int32_t* cells) {
  const float* odds = assignment.odds();
  for (const Pair pair : assignment.pairs()) {
    const Index r = row_in(pair);
    const auto [down, across] = shared_.holders[added_ + r];
    const float weight = assignment.weight(r) / assignment.mass(r) * *odds++;
    if (down.end == 0 || across.end == 0) continue;
    shares_.push_back({std::uint32_t(added_ + r), weight, std::uint32_t(component_of(pair)),
                       std::uint32_t(cells[r]), down, across});
  }
  added_ += assignment.rows();
}

void WindowSums::sort(Index window_rows) {
  window_rows_ = window_rows;
  const auto key = [&](const Share& share) { return share.word * window_rows + share.down.first; };
  firsts_.assign(vocabulary_.size() * window_rows + 2, 0);
  for (const Share& share : shares_) {
    ++firsts_[key(share) + 2];
    tallest_ = std::max<Index>(tallest_, share.down.end - share.down.first);
  }
  std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
  std::vector<Share> sorted(shares_.size());
  for (const Share& share : shares_) sorted[firsts_[key(share) + 1]++] = share;
  shares_ = std::move(sorted);
}

// Adds so many vectors of each power, from entry d on, to every window that holds the descriptor.
template <int order, int vectors>
void WindowSums::add_shares(const float* rows, std::span<const Share> shares, Index word, Index d) {
  const Index size = size_, cells = cells_;
  Floats means[vectors], scales[vectors];
  for (int v = 0; v < vectors; ++v) {
    const Index at = word * size + d + v * kLanes;
    means[v] = load(vocabulary_.means.data() + at);
    scales[v] = vocabulary_.scales.size() ? load(vocabulary_.scales.data() + at) : splat(1.0f);
  }
  float* const powers = powers_.data() + d;
  for (const Share& share : shares) {
    const float *x = rows + share.row * size + d, *next = rows + (&share)[kAhead].row * size + d;
    Floats terms[order][vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      __builtin_prefetch(next + v * kLanes);
      const Floats r = (load(x + v * kLanes) - means[v]) * scales[v];
      terms[0][v] = share.weight * r;
      if constexpr (order > 1) terms[1][v] = terms[0][v] * r;
    }
    float* target = powers + (share.across.first * cells + share.cell) * order * size;
    for (int w = share.across.end - share.across.first; w > 0;
         --w, target += cells * order * size) {
#pragma GCC unroll 8
      for (int i = 0; i < order * vectors; ++i) {
        float* at = target + i / vectors * size + i % vectors * kLanes;
        store(at, load(at) + terms[i / vectors][i % vectors]);
      }
    }
  }
}

void WindowSums::sum(In<float> rows, Index window_row, std::vector<Moments>& windows) {
  const Index words = vocabulary_.size(), slots = std::ssize(windows) * cells_;
  const Index length = order_ * size_;
  for (Moments& moments : windows) moments.reset(cells_ * words, vocabulary_.dimension, order_);
  masses_.setZero(slots), powers_.setZero(slots * length);
  for (Index k = 0; k < words; ++k) {
    const Index* firsts = &firsts_[k * window_rows_];
    const Index begin = firsts[std::max<Index>(0, window_row + 1 - tallest_)];
    const Index end = firsts[window_row + 1];
    if (std::ssize(held_) < end - begin + kAhead) held_.resize(end - begin + kAhead);
    std::size_t count = 0;
    for (Index i = begin; i < end; ++i) {
      held_[count] = shares_[i];
      count += shares_[i].down.end > window_row;
    }
    const std::span<const Share> held(held_.data(), count);
    for (const Share& share : held) {
      for (Index w = share.across.first; w < share.across.end; ++w) {
        masses_[w * cells_ + share.cell] += share.weight;
      }
    }
    in_groups<4>(order_ ? size_ / kLanes : 0, [&]<int n>(Index v) {
      if (order_ == 1) add_shares<1, n>(rows.data(), held, k, v * kLanes);
      if (order_ == 2) add_shares<2, n>(rows.data(), held, k, v * kLanes);
    });
    for (Index slot = 0; slot < slots; ++slot) {
      if (masses_[slot] == 0) continue;
      const float mass = std::exchange(masses_[slot], 0.0f);
      float* target = windows[slot / cells_].fill(slot % cells_ * words + k, mass);
      for (float *from = powers_.data() + slot * length, *last = from + length; from < last;
           from += kLanes, target += kLanes) {
        store(target, load(from)), store(from, Floats{});
      }
    }
  }
}

void Plan::encode_windows(const Image& image, const Windows& down, const Windows& across,
                          std::vector<Out<std::uint8_t>>& outputs, const Workers& workers) {
  for (const auto& [windows, side] : {std::pair(down, image.height()), {across, image.width()}}) {
    require(windows.size > 0 && windows.size <= side && windows.count() <= Holders::kMostWindows &&
                std::is_sorted(windows.starts.begin(), windows.starts.end()),
            "there may be 255 windows along a side, in order and no larger than the image");
  }
  require(outputs.size() == bytes_.size(), "each output needs a matrix");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    require(outputs[i].rows() == down.count() * across.count() && outputs[i].cols() == bytes_[i],
            "each output must have room for each window's vector");
  }
  Pyramid pyramid(image);
  Scratch scratch;
  Buffer<float> kept;
  Poller poll(workers.poll);
  scratch.moments.resize(across.count());
  std::size_t next = 0;
  for (const Branch& branch : branches_) {
    const Source& source = *branch.first;
    const std::vector<Pool>& pools = branch.second;
    require(source.dense().has_value(), "only descriptors on a grid can be shared");
    const SharedLattices shared(*source.dense(), pyramid, down, across);
    const Index width = source.width(pyramid, std::nullopt);
    std::vector<WindowSums> sums;
    for (const Pool& pool : pools) {
      require(!pool.weighting && pool.vocabulary->dimension == width,
              "descriptors must have the vocabulary's dimension, and no weighting");
      sums.emplace_back(*pool.vocabulary, pool.cuts.size(), pool.outputs[0].encoding.order(),
                        shared);
    }
    Eigen::Map<Matrix<float>> rows = kept.room(std::ssize(shared.holders), round_up(width, kLanes));
    float* row = rows.data();
    source.run(pyramid, shared.lattices, scratch.source, [&](const Tile& tile) {
      poll();
      for (Index r = 0; r < tile.rows.rows(); ++r) {
        for (Index d = 0; d < width; d += kLanes, row += kLanes) {
          store(row, load_within(row_of(tile.rows, r), d, width));
        }
      }
      for (std::size_t p = 0; p < pools.size(); ++p) {
        std::int32_t cells[kTileRows];
        pools[p].cuts.containing(tile.x, tile.y, tile.rows.rows(), cells);
        scratch.assignment.load(tile.rows, {nullptr, tile.weights});
        scratch.assignment.assign(*pools[p].vocabulary);
        sums[p].add(scratch.assignment, cells);
      }
    });
    for (std::size_t p = 0; p < pools.size(); next += pools[p++].outputs.size()) {
      sums[p].sort(down.count());
      for (Index i = 0; i < down.count(); ++i) {
        poll();
        sums[p].sum(rows, i, scratch.moments);
        for (Index j = 0; j < across.count(); ++j) {
          for (std::size_t o = 0; o < pools[p].outputs.size(); ++o) {
            finish(pools[p].outputs[o], scratch.moments[j], scratch.vector,
                   row_of(outputs[next + o], i * across.count() + j));
          }
        }
      }
    }
  }
}

}  // namespace akic
