#include <optional>

#include "kernels/additive.hpp"
#include "kernels/terms.hpp"
#include "support/simd_integers.hpp"

namespace akic {
namespace {

using namespace simd;

// The knots that each byte lies between. Most lie beside the knot that is not stored, and have one.
class Interpolation {
 public:
  explicit Interpolation(In<float> hats) : knots_(hats.rows()) {
    require(hats.cols() == 256 && hats.rows() > 0, "hats must have a column for each byte");
    for (int value = 0; value < 256; ++value) {
      for (int knot = 0; knot < knots_; ++knot) {
        if (hats(knot, value) == 0) continue;
        require(counts_[value] < 2, "a byte may lie between only two knots");
        terms_[value][counts_[value]++] = {knot, hats(knot, value)};
      }
    }
  }

  // Lists the terms of some bytes, in rows that are numbered by dimension and knot. Returns their
  // end.
  Term* list(const std::uint8_t* bytes, Index count, Term* out) const {
    using Both = std::int32_t __attribute__((vector_size(sizeof terms_[0])));
    const Both hop = {int(knots_), 0, int(knots_), 0};
    Both first{};
#pragma GCC unroll 4
    for (Index d = 0; d < count; ++d, first += hop) {
      const std::uint8_t value = bytes[d];
      store(out, load<Both>(terms_[value]) + first);
      out += counts_[value];
    }
    return out;
  }

 private:
  Index knots_;
  Term terms_[256][2] = {};
  std::uint8_t counts_[256] = {};
};

template <class Entry>
Floats load_entries(const Entry* entries) {
  if constexpr (std::is_same_v<Entry, float>) {
    return load(entries);
  } else {
    return to_floats(load_bytes(entries));
  }
}

// One thread's scoring. A block of dimensions and a group of classes are packed to fit the first
// cache, and a few hundred rows pass over them.
template <class Entry>
class Scorer {
 public:
  Scorer(In<std::uint8_t> x, In<Entry> table, const Interpolation& between, Index knots)
      : x_(x),
        table_(table),
        between_(between),
        knots_(knots),
        classes_(table.cols() / knots),
        vectors_(blocks_of(classes_, kLanes)),
        block_(std::clamp<Index>(32768 / (knots * std::min<Index>(vectors_, kTermVectors) * kBytes),
                                 8, 64)),
        height_(std::min(x.rows(), std::clamp<Index>((1 << 19) / (vectors_ * kBytes), 256, 512))),
        terms_(2 * block_ * height_),
        ends_(height_ + 1, terms_.data()),
        packed_(block_ * knots * kTermVectors * kLanes),
        sums_(height_ * vectors_ * kLanes) {}

  // Sums the dimensions from `begin` up to `end`.
  void score(Index begin, Index end) {
    partial.resize(x_.rows(), classes_);
    for (Index top = 0; top < x_.rows(); top += height_) {
      const Index rows = std::min(height_, x_.rows() - top);
      sums_.setZero();
      for (Index first = begin; first < end; first += block_) {
        const Index size = std::min(block_, end - first);
        for (Index i = 0; i < rows; ++i) {
          const std::uint8_t* bytes = row_of(x_, top + i) + first;
          __builtin_prefetch(bytes + 64, 0, 2);
          ends_[i + 1] = between_.list(bytes, size, ends_[i]);
        }
        in_groups<kTermVectors>(
            vectors_, [&]<int vectors>(Index v) { add<vectors>(first, size, rows, v * kLanes); });
      }
      in_groups<kTermVectors>(vectors_, [&]<int vectors>(Index v) {
        const Eigen::Map<Matrix<float>> own(&sums_[v * kLanes * height_], rows, vectors * kLanes);
        const Index count = std::min(own.cols(), classes_ - v * kLanes);
        for (Index i = 0; i < rows; ++i)
          std::copy_n(row_of(own, i), count, &partial(top + i, v * kLanes));
      });
    }
  }

  Matrix<float> partial;

 private:
  // Adds a block's terms for the classes from c on. Vectors may run past a knot's last class; those
  // lanes are not used.
  template <int vectors>
  [[gnu::noinline]] void add(Index first, Index size, Index rows, Index c) {
    constexpr Index width = vectors * kLanes;
    const Index classes = classes_, count = size * knots_;
    const Entry* entries = row_of(table_, first) + c;
    const Index left = table_.data() + table_.size() - entries;
    const auto in_table = [=](Index row, int v) {
      return load_entries(entries + row * classes + v * kLanes);
    };
    float *sums = &sums_[c * height_], *packed = packed_.data();
    Term* const* ends = ends_.data();
    if (rows < knots_ && count * classes + width <= left) {  // Most entries are then not needed.
      for (Index i = 0; i < rows; ++i)
        add_terms<vectors>(ends[i], ends[i + 1], in_table, sums + i * width);
      return;
    }
    for (Index row = 0; row < count; ++row) {
      if (const Index at = row * classes; at + width > left) {
        std::fill(std::copy_n(entries + at, left - at, packed + row * width),
                  packed + (row + 1) * width, 0.0f);
        continue;
      }
      for (int v = 0; v < vectors; ++v) store(packed + row * width + v * kLanes, in_table(row, v));
    }
    // The next block lies together. Each group of classes fetches its share of it as it goes.
    const auto* upcoming = reinterpret_cast<const char*>(row_of(table_, first + size) + c * count);
    const Index bytes = count * std::min(width, classes - c) * sizeof(Entry),
                pace = blocks_of(bytes, rows);
    const auto in_packed = [=](Index row, int v) {
      return load(packed + row * width + v * kLanes);
    };
    for (Index i = 0; i < rows; ++i, upcoming += pace) {
      for (Index d = 0; d < pace; d += 64) __builtin_prefetch(upcoming + d, 0, 2);
      add_terms<vectors>(ends[i], ends[i + 1], in_packed, sums + i * width);
    }
  }

  const In<std::uint8_t> x_;
  const In<Entry> table_;
  const Interpolation& between_;
  const Index knots_, classes_, vectors_, block_, height_;
  std::vector<Term> terms_;
  std::vector<Term*> ends_;
  Vector<float> packed_, sums_;  // The sums lie by group of classes, and then by row.
};

}  // namespace

template <class Entry>
void score_table(In<std::uint8_t> x, In<Entry> table, In<float> hats, Out<double> scores,
                 const Workers& workers) {
  constexpr Index kDimensionsPerTask = 1024;  // They are summed in float.
  const Index n = x.rows(), knots = hats.rows(), width = knots * scores.cols();
  require(scores.rows() == n && table.rows() == x.cols() && table.cols() == width &&
              table.outerStride() == width,
          "vectors, table and scores must agree in shape");
  const Interpolation between(hats);
  if (scores.size() == 0) return;
  std::vector<std::optional<Scorer<Entry>>> scorers(workers.threads);
  scores.setZero();
  const auto score = [&](Index task, int thread) {
    if (!scorers[thread]) scorers[thread].emplace(x, table, between, knots);
    scorers[thread]->score(task * kDimensionsPerTask,
                           std::min(x.cols(), (task + 1) * kDimensionsPerTask));
  };
  parallel_for(workers, blocks_of(x.cols(), kDimensionsPerTask), score,
               [&](int thread) { scores += scorers[thread]->partial.template cast<double>(); });
}

template void score_table<std::int8_t>(In<std::uint8_t>, In<std::int8_t>, In<float>, Out<double>,
                                       const Workers&);
template void score_table<float>(In<std::uint8_t>, In<float>, In<float>, Out<double>,
                                 const Workers&);

}  // namespace akic
