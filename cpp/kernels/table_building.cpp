#include "kernels/additive.hpp"
#include "kernels/terms.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr Index kDimensionsPerTask = 64;

// Coefficients are first summed by byte value, so the basis is applied 256 times, not n.
class DenseBuilder {
 public:
  DenseBuilder(In<float> coefficients, In<float> basis)
      : classes_(coefficients.cols()), basis_(basis) {
    for (Index c = 0; c < classes_; c += kMost * kLanes) {
      groups_.push_back(padded(
          coefficients.middleCols(c, std::min<Index>(kMost * kLanes, classes_ - c)), kLanes));
    }
  }

  void build(In<std::uint8_t> x, Out<float> table) const {
    Matrix<std::uint8_t> columns(x.cols(), x.rows());
    for (Index i = 0; i < x.rows(); ++i) columns.col(i) = x.row(i).transpose();
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      in_groups<kMost>(groups_[g].cols() / kLanes, [&]<int vectors>(Index) {
        for (Index d = 0; d < columns.rows(); ++d) {
          sum<vectors>(row_of(columns, d), groups_[g], g * kMost * kLanes, row_of(table, d));
        }
      });
    }
  }

 private:
  static constexpr int kMost =
      std::min(4, 128 / kBytes);  // Vectors, whose sums fit the first cache.

  template <int vectors>
  void sum(const std::uint8_t* values, const Matrix<float>& group, Index first, float* out) const {
    Floats by_value[256][vectors] = {};
    const float* row = group.data();
#pragma GCC unroll 2
    for (Index i = 0, n = group.rows(); i < n; ++i, row += vectors * kLanes) {
      Floats* total = by_value[values[i]];
      for (int v = 0; v < vectors; ++v) total[v] += load(row + v * kLanes);
    }
    in_groups<std::min(6, (kRegisters - 4) / vectors)>(basis_.rows(), [&]<int knots>(Index knot) {
      Floats totals[knots][vectors] = {};
      const float* weights = row_of(basis_, knot);
      for (int value = 0; value < 256; ++value) {
#pragma GCC unroll 8
        for (int k = 0; k < knots; ++k) {
          for (int v = 0; v < vectors; ++v)
            totals[k][v] += weights[k * 256 + value] * by_value[value][v];
        }
      }
#pragma GCC unroll 32
      for (int i = 0; i < knots * vectors; ++i) {
        const int k = i / vectors, v = i % vectors;
        store_within(out + (knot + k) * classes_, first + v * kLanes, classes_, totals[k][v]);
      }
    });
  }

  const Index classes_;
  const Matrix<float> basis_;
  std::vector<Matrix<float>> groups_;
};

// Where most coefficients are 0, as an SVM's are, the basis is applied to each byte, and a class
// sums the rows that it uses. Lanes then hold dimensions and knots, and are transposed at the end.
class SparseBuilder {
 public:
  static constexpr Index kWidth = kTermVectors * kLanes;

  SparseBuilder(In<float> coefficients, In<float> basis, double density)
      : classes_(coefficients.cols()),
        knots_(basis.rows()),
        // So many rows at a time give a class enough terms, in the nearest cache that can.
        height_(Index(std::clamp(16 / density, 32768.0 / (4 * kWidth), 262144.0 / (4 * kWidth)))),
        basis_(padded(basis.transpose(), 8)),
        ends_{0} {
    for (Index top = 0; top < coefficients.rows(); top += height_) {
      const Matrix<float> block =
          coefficients.middleRows(top, std::min(height_, coefficients.rows() - top)).transpose();
      for (Index c = 0; c < classes_; ++c) {
        Index end = ends_.back();
        terms_.resize(end + block.cols());
        for (int i = 0; i < block.cols(); ++i)
          terms_[end] = {i, block(c, i)}, end += block(c, i) != 0;
        ends_.push_back(end);
      }
    }
  }

  void build(In<std::uint8_t> x, Out<float> table) const {
    Matrix<float> values = Matrix<float>::Zero(height_ + 1, kWidth),
                  sums(round_up(classes_, kLanes), kWidth);
    const auto read = [rows = values.data()](Index row, int v) {
      return load(rows + row * kWidth + v * kLanes);
    };
    for (Index first = 0; first < x.cols(); first += kWidth / knots_) {
      const Index count = std::min(kWidth / knots_, x.cols() - first), *end = ends_.data();
      sums.setZero();
      for (Index top = 0; top < x.rows(); top += height_) {
        for (Index i = top; i < std::min(x.rows(), top + height_); ++i) {
          expand(row_of(x, i) + first, count, row_of(values, i - top));
        }
        for (Index c = 0; c < classes_; ++c, ++end) {
          add_terms<kTermVectors>(terms_.data() + end[0], terms_.data() + end[1], read,
                                  row_of(sums, c));
        }
      }
      write(sums, count * knots_, row_of(table, first));
    }
  }

 private:
  // What is written past a byte's knots, or past the row, is overwritten by the next.
  void expand(const std::uint8_t* bytes, Index count, float* out) const {
    const Index knots = knots_, stride = basis_.cols();
    const float* basis = basis_.data();
    for (Index d = 0; d < count; ++d, out += knots) {
      const float* own = basis + bytes[d] * stride;
      Index k = 0;
      do store(out + k, load<Octet>(own + k));
      while ((k += 8) < knots);
    }
  }

  void write(const Matrix<float>& sums, Index count, float* out) const {
    for (Index f = 0; f < count; f += kLanes) {
      for (Index c = 0; c < classes_; c += kLanes) {
        Floats block[kLanes];
        for (int i = 0; i < kLanes; ++i) block[i] = load(&sums(c + i, f));
        transpose(block);
        for (Index i = 0; i < std::min<Index>(kLanes, count - f); ++i) {
          store_within(out + (f + i) * classes_, c, classes_, block[i]);
        }
      }
    }
  }

  const Index classes_, knots_, height_;
  const Matrix<float> basis_;  // A row for each byte.
  std::vector<Term> terms_;
  std::vector<Index> ends_;  // By block of rows, and then by class.
};

}  // namespace

void build_table(In<std::uint8_t> x, In<float> coefficients, In<float> basis, Out<float> table,
                 const Workers& workers) {
  const Index n = x.rows(), classes = coefficients.cols(), knots = basis.rows();
  require(coefficients.rows() == n && basis.cols() == 256 && table.rows() == x.cols() &&
              table.cols() == knots * classes && table.outerStride() == table.cols(),
          "vectors, coefficients, basis and table must agree in shape");
  const auto run = [&](const auto& builder, Index size) {
    parallel_blocks(workers, x.cols(), size, [&](Index begin, Index end) {
      builder.build(x.middleCols(begin, end - begin), table.middleRows(begin, end - begin));
    });
  };
  // Roughly, the vector operations that a dimension takes either way.
  const double used = double((coefficients.array() != 0).count());
  const double sparse = (0.8 * used + 2.0 * double(n)) * double(knots) / kLanes + double(n);
  const double dense = double(blocks_of(classes, kLanes) * (3 * n + 200 * knots));
  if (sparse < dense && used > 0 && 2 * knots <= SparseBuilder::kWidth) {
    return run(SparseBuilder(coefficients, basis, used / double(n * classes)),
               round_up(kDimensionsPerTask, SparseBuilder::kWidth / knots));
  }
  run(DenseBuilder(coefficients, basis), kDimensionsPerTask);
}

}  // namespace akic
