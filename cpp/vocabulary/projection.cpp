#include "vocabulary/projection.hpp"

#include "support/simd_integers.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr float kShortNorm = 32000;
constexpr int kRowsAtOnce = 4, kVectorsAtOnce = kRegisters / 8;  // The register tile.

// Rounds up to a vector of rows, less the origin, and returns the size of a unit of each. Value j
// is paired with value j + half, so that pairs are formed without shuffles.
Floats quantise(In<float> rows, const float* origin, std::int32_t* pairs) {
  const Index count = rows.rows(), depth = rows.cols(), half = blocks_of(depth, 2);
  const Index stride = round_up(half, kLanes);
  const auto centred = [=](const float* row, Index j) { return load(row + j) - load(origin + j); };
  const auto last = [=](const float* row, Index j) {
    return load_within(row, j, depth) - load(origin + j);
  };
  // A few rows at a time share the origin's loads. Spare places repeat the last row.
  const auto in_fours = [&](auto step) {
    for (Index top = 0; top < count; top += kRowsAtOnce) {
      const float* own[kRowsAtOnce];
      for (int r = 0; r < kRowsAtOnce; ++r) own[r] = row_of(rows, std::min(top + r, count - 1));
      step(top, own);
    }
  };
  Floats squares[kLanes];
  in_fours([&](Index top, const auto& own) {
    Floats totals[kRowsAtOnce] = {};
    Index j = 0;
    for (; j + kLanes < depth; j += kLanes) {
      for (int r = 0; r < kRowsAtOnce; ++r) totals[r] += centred(own[r], j) * centred(own[r], j);
    }
#pragma GCC unroll 4
    for (int r = 0; r < kRowsAtOnce; ++r)
      squares[top + r] = totals[r] + last(own[r], j) * last(own[r], j);
  });
  std::fill(squares + round_up(count, kRowsAtOnce), squares + kLanes, squares[0]);
  const Floats units = max(sqrt(sums(squares)) * (1 / kShortNorm), splat(1e-22f)),
               scales = 1 / units;
  in_fours([&](Index top, const auto& own) {
    const auto write = [&](Index j, auto read) {
      UnsignedInts both[kRowsAtOnce];
#pragma GCC unroll 4
      for (int r = 0; r < kRowsAtOnce; ++r) {
        const auto rounded = [&](Index at) {
          return UnsignedInts(scales[top + r] * read(own[r], at) + kRounding);
        };
        both[r] = (rounded(j) & 0xffff) | rounded(half + j) << 16;
      }
#pragma GCC unroll 4
      for (int r = 0; r < kRowsAtOnce; ++r) store(pairs + (top + r) * stride + j, both[r]);
    };
    Index j = 0;
    for (; half + j + kLanes <= depth; j += kLanes) write(j, centred);
    if (j < half) write(j, last);
  });
  return units;
}

// Inlined, this would share its registers with the caller's loops, and spill.
template <int vectors>
[[gnu::noinline]] void multiply(const std::int32_t* rows, Index half, const std::int32_t* basis,
                                Index basis_stride, Ints (&out)[kRowsAtOnce][vectors]) {
  const Index stride = round_up(half, kLanes);
  const std::int32_t* const end = rows + half;
  Ints totals[kRowsAtOnce][vectors] = {};
  do {
#pragma GCC unroll 4
    for (Index r = 0; r < kRowsAtOnce; ++r) {
      const Ints pair = splat<Ints>(rows[r * stride]);
      for (int v = 0; v < vectors; ++v) {
        totals[r][v] = add_short_products(totals[r][v], pair, load<Ints>(basis + v * kLanes));
      }
    }
    basis += basis_stride;
  } while (++rows < end);
#pragma GCC unroll 4
  for (Index r = 0; r < kRowsAtOnce; ++r) {
    for (int v = 0; v < vectors; ++v) out[r][v] = totals[r][v];
  }
}

}  // namespace

Projection::Projection(In<float> basis)
    : width_(basis.cols()),
      half_(blocks_of(basis.rows(), 2)),
      basis_(padded(basis, kLanes)),
      pairs_(half_, basis_.cols()),
      units_(basis_.cols()) {
  require(basis.size() > 0, "the basis must not be empty");
  const Matrix<float> columns = basis_.transpose();
  const Vector<float> zeros = Vector<float>::Zero(depth() + kLanes);
  Matrix<std::int32_t> own(kLanes, round_up(half_, kLanes));
  for (Index c = 0; c < columns.rows(); c += kLanes) {
    store(&units_[c], quantise(columns.middleRows(c, kLanes), zeros.data(), own.data()));
    pairs_.middleCols(c, kLanes) = own.leftCols(half_).transpose();
  }
}

void Projection::set_origin(const float* row, Pass& pass) const {
  pass.origin.setZero(depth() + kLanes);
  std::copy_n(row, depth(), pass.origin.data());
  pass.projected_origin.resize(basis_.cols());
  in_groups<4>(basis_.cols() / kLanes, [&]<int vectors>(Index first) {
    Floats totals[vectors] = {};
    for (Index j = 0; j < depth(); ++j) {
      for (int v = 0; v < vectors; ++v)
        totals[v] += row[j] * load(&basis_(j, (first + v) * kLanes));
    }
    for (int v = 0; v < vectors; ++v)
      store(&pass.projected_origin[(first + v) * kLanes], totals[v]);
  });
  pass.pairs.room(kLanes, round_up(half_, kLanes)).setZero();
}

void Projection::apply(In<float> rows, Pass& pass, Out<float> out) const {
  const Index stride = round_up(half_, kLanes), width = width_;
  const float *column_units = units_.data(), *offsets = pass.projected_origin.data();
  std::int32_t* pairs = pass.pairs.data();
  for (Index first = 0; first < rows.rows(); first += kLanes) {
    const Index count = std::min<Index>(kLanes, rows.rows() - first);
    float units[kLanes];
    store(units, quantise(rows.middleRows(first, count), pass.origin.data(), pairs));
    in_groups<kVectorsAtOnce>(basis_.cols() / kLanes, [&]<int vectors>(Index group) {
      const Index c = group * kLanes;
      for (Index top = 0; top < count; top += kRowsAtOnce) {
        Ints totals[kRowsAtOnce][vectors];
        multiply(pairs + top * stride, half_, pairs_.data() + c, pairs_.cols(), totals);
#pragma GCC unroll 4
        for (Index r = 0; r < kRowsAtOnce; ++r) {
          if (top + r >= count) break;
          float* target = row_of(out, first + top + r);
#pragma GCC unroll 4
          for (Index v = 0; v < vectors; ++v) {
            const Index at = c + v * kLanes;
            const Floats product = to_floats(totals[r][v]) * load(column_units + at);
            store_within(target, at, width, product * units[top + r] + load(offsets + at));
          }
        }
      }
    });
  }
}

}  // namespace akic
