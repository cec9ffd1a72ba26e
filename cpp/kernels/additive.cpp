#include "kernels/additive.hpp"

#include <array>

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

// Classes are taken up to three Octets at a time, so that what is indexed fits the first cache.
template <class Body>
void for_class_groups(Index classes, Body body) {
  for (Index first = 0; first < classes; first += 24) {
    const Index count = std::min<Index>(24, classes - first);
    if (count <= 8) {
      body(first, count, std::integral_constant<int, 1>());
    } else if (count <= 16) {
      body(first, count, std::integral_constant<int, 2>());
    } else {
      body(first, count, std::integral_constant<int, 3>());
    }
  }
}

struct Interpolation {
  int knots[2] = {0, 0};
  float weights[2] = {0, 0};
};

std::array<Interpolation, 256> interpolations(In<float> hats) {
  require(hats.cols() == 256 && hats.rows() > 0, "hats must have a column for each byte");
  std::array<Interpolation, 256> result;
  for (int value = 0; value < 256; ++value) {
    for (int knot = 0, used = 0; knot < hats.rows(); ++knot) {
      if (hats(knot, value) == 0) continue;
      require(used < 2, "a byte may lie between only two knots");
      result[value].knots[used] = knot;
      result[value].weights[used++] = hats(knot, value);
    }
  }
  return result;
}

}  // namespace

void build_table(In<std::uint8_t> x, In<float> coefficients, In<float> basis, Out<float> table,
                 const Workers& workers) {
  const Index n = x.rows(), classes = coefficients.cols(), knots = basis.rows();
  require(coefficients.rows() == n && basis.cols() == 256 && table.rows() == x.cols() &&
              table.cols() == knots * classes,
          "vectors, coefficients, basis and table must agree in shape");
  const Matrix<float> b = padded(coefficients, 8);
  parallel_blocks(workers, x.cols(), 64, [&](Index begin, Index end) {
    Matrix<std::uint8_t> columns(end - begin, n);
    for (Index i = 0; i < n; ++i) columns.col(i) = x.row(i).segment(begin, end - begin).transpose();
    for_class_groups(classes, [&](Index first, Index count, auto octets) {
      for (Index d = begin; d < end; ++d) {
        // Coefficients are first summed by byte value, so the basis is applied 256 times, not n.
        Octet by_value[256][octets] = {};
        const std::uint8_t* values = row_of(columns, d - begin);
        const float* row = b.data() + first;
        for (Index i = 0, stride = b.cols(); i < n; ++i, row += stride) {
          Octet* total = by_value[values[i]];
          for (int o = 0; o < octets; ++o) total[o] += load<Octet>(row + 8 * o);
        }
        for (Index knot = 0; knot < knots; ++knot) {
          const float* weights = row_of(basis, knot);
          Octet totals[4][octets] = {};
          for (int value = 0; value < 256; value += 4) {
            for (int j = 0; j < 4; ++j) {
              for (int o = 0; o < octets; ++o)
                totals[j][o] += weights[value + j] * by_value[value + j][o];
            }
          }
          for (int o = 0; o < octets; ++o)
            totals[0][o] += totals[1][o] + totals[2][o] + totals[3][o];
          std::memcpy(&table(d, knot * classes + first), totals[0], count * sizeof(float));
        }
      }
    });
  });
}

template <class Entry>
void score_table(In<std::uint8_t> x, In<Entry> table, In<float> hats, Out<double> scores,
                 const Workers& workers) {
  constexpr Index kDimensions = 64, kDimensionsPerTask = 64 * kDimensions;
  const Index n = x.rows(), classes = scores.cols(), knots = hats.rows(), width = knots * classes;
  require(scores.rows() == n && table.rows() == x.cols() && table.cols() == width &&
              table.outerStride() == width,
          "vectors, table and scores must agree in shape");
  const auto between = interpolations(hats);
  std::vector<Matrix<double>> partials(workers.threads);
  scores.setZero();
  const auto score = [&](Index task, int thread) {
    Matrix<double>& partial = partials[thread];
    partial.setZero(n, classes);
    // Octets may run past a knot's last class; those lanes are not used.
    Vector<float> entries = Vector<float>::Zero(kDimensions * width + 8);
    const Index end = std::min(x.cols(), (task + 1) * kDimensionsPerTask);
    for (Index begin = task * kDimensionsPerTask; begin < end; begin += kDimensions) {
      const Index size = std::min(kDimensions, end - begin);
      std::copy_n(row_of(table, begin), size * width, entries.data());
      for_class_groups(classes, [&](Index first, Index count, auto octets) {
        for (Index i = 0; i < n; ++i) {
          const std::uint8_t* values = row_of(x, i) + begin;
          const float* row = entries.data() + first;
          Octet totals[2][octets] = {};
          for (Index d = 0; d < size; ++d, row += width) {
            const Interpolation& at = between[values[d]];
            for (int j = 0; j < 2; ++j) {
              const float* entry = row + at.knots[j] * classes;
              for (int o = 0; o < octets; ++o)
                totals[j][o] += at.weights[j] * load<Octet>(entry + 8 * o);
            }
          }
          float lanes[8 * octets];
          for (int o = 0; o < octets; ++o) store(lanes + 8 * o, totals[0][o] + totals[1][o]);
          for (Index c = 0; c < count; ++c) partial(i, first + c) += lanes[c];
        }
      });
    }
  };
  parallel_for(workers, blocks_of(x.cols(), kDimensionsPerTask), score,
               [&](int thread) { scores += partials[thread]; });
}

template void score_table<std::int8_t>(In<std::uint8_t>, In<std::int8_t>, In<float>, Out<double>,
                                       const Workers&);
template void score_table<float>(In<std::uint8_t>, In<float>, In<float>, Out<double>,
                                 const Workers&);

}  // namespace akic
