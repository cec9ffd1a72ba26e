#include "kernels/products.hpp"

#include "kernels/tiles.hpp"

namespace akic {
namespace {

using namespace simd;

template <class T>
T inverse_norm(T squares) {
  return 1 / std::sqrt(squares > 0 ? squares : 1) + 0 * squares;
}

// Rounding may go a little below 0.
template <class T>
T at_least_zero(T distance) {
  return (distance < 0 ? 0 : distance) + 0 * distance;
}

// Values are packed as signed bytes, with 128 taken off unsigned ones. AVX2's sums of bytes would
// overflow, so there they are widened to 16 bits, and half the multiplications are saved by
// Winograd's x0 y0 + x1 y1 = (x0 + y1)(x1 + y0) - x0 x1 - y0 y1.
struct ByteProducts {
  using Input = std::uint8_t;
  using Packed = std::conditional_t<kNarrowByteSums, std::int16_t, std::int8_t>;
  using Word = std::int32_t;
  using Lanes = Ints;
  using Total = double;
  using Result = float;
  static constexpr Index kWordsPerStep = kNarrowByteSums ? 2 : 1,
                         kPerWord = sizeof(Word) / sizeof(Packed);
  static constexpr int kOffset = kNarrowByteSums ? 0 : kByteOffset;
  static constexpr Word kPanelBits = kOffset ? Word(0x80808080) : 0;
  std::uint8_t flip;
  bool cosine;
  Index size;

  RowSums pack(const Input* __restrict row, Index first, Index count, Word* out) const {
    using Aliased [[gnu::may_alias]] = Packed;
    const Index words = round_up(blocks_of(count, kPerWord), kWordsPerStep);
    std::fill_n(out + words - kWordsPerStep, kWordsPerStep, 0);
    Aliased* __restrict packed = reinterpret_cast<Aliased*>(out);
    const std::uint8_t bit = flip;
    for (Index d = 0; d < count; ++d) packed[d] = std::int8_t(row[first + d] ^ bit);
    // Sums and squares are products too, with ones and with the values themselves.
    const auto ones = splat<Ints>(kNarrowByteSums ? 0x10001 : 0x1010101);
    Ints sums{}, squares{}, pairs{};
    for (Index w = 0; w < words; w += kLanes) {
      const auto own = Ints(load_within(reinterpret_cast<const float*>(out), w, words));
      sums = product(sums, ones, own);
      squares = product(squares, own ^ kPanelBits, own);
      if (kNarrowByteSums) pairs = product(pairs, Ints(Words(own) >> 32), own);
    }
    int sum = 0, square = 0, excess = 0;
    for (int i = 0; i < kLanes; ++i) sum += sums[i], square += squares[i], excess += pairs[i];
    return {double(sum), double(square - kOffset * sum), double(excess)};
  }

  static Ints product(Ints total, Ints offset, Ints signs) {
    return kNarrowByteSums ? add_short_products(total, offset, signs)
                           : Ints(add_byte_products(ByteSums(total), offset, signs));
  }

  static Ints step(Ints total, auto x, auto y) {
    if (!kNarrowByteSums) return product(total, y(0), x(0));
    return product(total, Ints(Shorts(x(0)) + Shorts(y(1))), Ints(Shorts(x(1)) + Shorts(y(0))));
  }

  // `magnitudes` were sums of squares. For the cosine they become inverse norms, and the 128 that
  // was taken off is put back.
  RowSums concluded(const RowSums& row) const {
    if (!cosine) return row;
    const double share = flip * (row.values + flip * double(size) / 2);
    return {row.values, inverse_norm(row.magnitudes + 2 * share), row.excess - share};
  }

  float finish(Total total, const RowSums& x, const RowSums& y) const {
    const double product = total - (kOffset * x.values + x.excess) - y.excess;
    if (!cosine) return float(x.magnitudes + y.magnitudes - 2 * product);
    const double distance = 1 - product * x.magnitudes * y.magnitudes;
    return float(distance < 1e-15 ? 0 : distance);  // Rounding must not part parallel rows.
  }

  float pair(const Input* x, const Input* y, Index) const {
    constexpr Index kStretch = 2048;
    Word a[kStretch / kPerWord], b[kStretch / kPerWord];
    RowSums of_x, of_y;
    Total total = 0;
    for (Index first = 0; first < size; first += kStretch) {
      const Index count = std::min(kStretch, size - first), words = blocks_of(count, kPerWord);
      of_x += pack(x, first, count, a), of_y += pack(y, first, count, b);
      Ints sums{};
      for (Index w = 0; w < words; w += kLanes) {
        const auto at = [&](const Word* row) {
          return Ints(load_within(reinterpret_cast<const float*>(row), w, words));
        };
        sums = product(sums, at(b) ^ kPanelBits, at(a));
      }
      for (int i = 0; i < kLanes; ++i) total += sums[i];
    }
    of_x.excess = of_y.excess = 0;
    return finish(total, concluded(of_x), concluded(of_y));
  }
};

}  // namespace

void byte_product_distances(In<std::uint8_t> x, In<std::uint8_t> y, bool is_signed, bool cosine,
                            Out<float> out, const Workers& workers) {
  const ByteProducts metric{std::uint8_t(is_signed ? 0 : 0x80), cosine, x.cols()};
  tiled_distances(metric, x, y, out, workers);
}

void direct_product_distances(In<float> x, In<float> y, bool cosine, Out<float> out,
                              const Workers& workers) {
  const Index size = x.cols();
  require(y.cols() == size && size > 0 && out.rows() == x.rows() && out.cols() == y.rows(),
          "x and y must be equally wide, and the output x.rows by y.rows");
  const auto dot = [size](const float* a, const float* b) {
    return sum_terms(a, b, size, [](Floats u, Floats v) { return u * v; });
  };
  Vector<float> to_unit(y.rows());
  for (Index j = 0; j < y.rows(); ++j) to_unit[j] = inverse_norm(dot(row_of(y, j), row_of(y, j)));
  parallel_blocks(workers, x.rows(), blocks_of(1 << 18, size), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const float* row = row_of(x, i);
      for (Index j = 0; j < y.rows(); ++j) {
        const float* other = row_of(y, j);
        out(i, j) = cosine ? dot(row, other) * to_unit[j]
                           : sum_terms(row, other, size,
                                       [](Floats u, Floats v) { return (u - v) * (u - v); });
      }
      const float own = cosine ? inverse_norm(dot(row, row)) : 0;
      for (Index j = 0; cosine && j < y.rows(); ++j) out(i, j) = at_least_zero(1 - out(i, j) * own);
    }
  });
}

template <class T>
void products_to_distances(Out<T> products, InVector<T> of_x, InVector<T> of_y, bool cosine) {
  const Index columns = products.cols();
  require(of_x.size() == products.rows() && of_y.size() == columns, "each row needs its norm");
  Vector<T> terms = of_y;
  if (cosine) std::transform(terms.begin(), terms.end(), terms.begin(), inverse_norm<T>);
  for (Index i = 0; i < products.rows(); ++i) {
    T* __restrict row = row_of(products, i);
    const T own = cosine ? inverse_norm(of_x[i]) : of_x[i], *__restrict other = terms.data();
    for (Index j = 0; j < columns; ++j) {
      row[j] = at_least_zero(cosine ? 1 - row[j] * own * other[j] : own - 2 * row[j] + other[j]);
    }
  }
}

template void products_to_distances(Out<float>, InVector<float>, InVector<float>, bool);
template void products_to_distances(Out<double>, InVector<double>, InVector<double>, bool);

}  // namespace akic
