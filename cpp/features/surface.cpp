#include "features/surface.hpp"

#include <array>

#include "features/smoothing.hpp"
#include "support/simd.hpp"

namespace akic {
namespace {

using simd::Floats;
using Plane = Matrix<float>;

constexpr int kCell = 16, kLevels = 5;      // On the last level, a cell is one pixel.
constexpr int kResponses = 16, kTones = 4;  // The last few responses are of tone.
constexpr int kBandLevels[] = {0, 2};       // Of a band's pyramid, which starts at half the size.
constexpr float kDarkest = 0.03f, kFaintest = 0.005f;  // Added before logarithms.
constexpr float kBlur = 0.70710678f;
constexpr Index kMediansAlong = 5;

using Responses = std::array<Floats, kResponses>;

// The responses at column x of a row. `middle` lies among rows that are `stride` apart.
[[gnu::always_inline]] inline Responses responses_at(const float* middle, Index stride,
                                                     const float* near, const float* far, Index x,
                                                     Index width) {
  const auto at = [&](int down, int right) {
    return simd::load(middle + down * stride + x + right);
  };
  const auto background = [&](const float* row) { return simd::load_within(row, x, width); };
  const Floats p = at(0, 0), dx = 0.5f * (at(0, 1) - at(0, -1)), dy = 0.5f * (at(1, 0) - at(-1, 0));
  const Floats xx = at(0, 1) + at(0, -1) - 2 * p, yy = at(1, 0) + at(-1, 0) - 2 * p;
  const Floats xy = 0.25f * (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1));
  const Floats mean = 0.5f * (xx + yy), half = 0.5f * (xx - yy);
  const Floats apart = simd::sqrt(half * half + xy * xy), slope = simd::sqrt(dx * dx + dy * dy);
  const Floats a = mean + apart, b = mean - apart;
  const Floats local = p - background(near), wide = p - background(far);
  return {slope,         a,     b,      -b,   -a,   simd::abs(dx), simd::abs(dy), xx, -xx, yy, -yy,
          simd::abs(xy), local, -local, wide, -wide};
}

// Combines each run of `cell` values, by pairs, and returns which of the two buffers has them.
template <class Operation>
const float* pooled(float* from, float* to, Index count, Index cell, Operation operation) {
  for (; cell > 1; cell /= 2, std::swap(from, to)) {
    count /= 2;
    for (Index i = 0; i < count; ++i) to[i] = operation(from[2 * i], from[2 * i + 1]);
  }
  return from;
}

// Writes each cell's largest of the responses from `first` on and then, if asked, their means.
template <int first, bool means>
void cell_responses(const Plane& plane, const Plane& near, const Plane& far, Index cell,
                    Out<float> out) {
  constexpr int count = kResponses - first;
  const Index height = plane.rows(), width = plane.cols(), columns = width / cell;
  const Index wide = round_up(width, std::max<Index>(cell, simd::kLanes));
  // A row of cells with a border of one pixel, and responses by columns, pooled down that row.
  Plane rows = Plane::Zero(cell + 2, wide + 2);
  Plane largest = Plane::Zero(count, wide), total = largest, spare = largest;
  for (Index top = 0; top < height; top += cell) {
    for (Index y = 0; y < cell + 2; ++y) {
      const float* source = row_of(plane, std::clamp<Index>(top + y - 1, 0, height - 1));
      std::copy_n(source, width, &rows(y, 1));
      rows(y, 0) = source[0], rows(y, width + 1) = source[width - 1];
    }
    for (Index x = 0; x < width; x += simd::kLanes) {
      Responses most{}, sum{};
      for (Index y = 0; y < cell; ++y) {
        const Responses own = responses_at(row_of(rows, y + 1) + 1, rows.cols(),
                                           row_of(near, top + y), row_of(far, top + y), x, width);
#pragma GCC unroll 16
        for (int r = first; r < kResponses; ++r) {
          most[r] = simd::max(most[r], own[r]);
          if (means) sum[r] += simd::max(own[r], Floats{});
        }
      }
#pragma GCC unroll 16
      for (int r = first; r < kResponses; ++r) {
        simd::store(&largest(r - first, x), most[r]);
        if (means) simd::store(&total(r - first, x), sum[r]);
      }
    }
    const auto write = [&](Plane& values, Index place, float factor, auto operation) {
      const Eigen::Map<const Plane> cells(
          pooled(values.data(), spare.data(), values.size(), cell, operation), count, wide / cell);
      out.block(top / cell * columns, place, columns, count) =
          factor * cells.leftCols(columns).transpose();
    };
    write(largest, 0, 1.0f, [](float a, float b) { return a > b ? a : b; });
    if (means) write(total, count, 1.0f / float(cell * cell), std::plus<float>());
  }
}

Plane resized(const Image& image, Index height, Index width) {
  if (image.height() == height && image.width() == width) return image.values;
  Plane out(height, width * image.channels);
  resize(image, out, {});
  return out;
}

Plane grey_of(const Image& image) {
  Plane out(image.height(), image.width());
  to_grey(image, out, {});
  return out;
}

// Measured images may go below 0, so the curve is continued there as an odd function.
Plane logarithm(const Plane& values) {
  Plane out = (values.array().abs() * (1 / kDarkest) + 1).log();
  std::transform(out.data(), out.data() + out.size(), values.data(), out.data(),
                 [](float size, float sign) { return std::copysign(size, sign); });
  return out;
}

// The median tone round each of a few places to a window. It is taken over three quarters of a
// window, so that little of it lies in the next. Where one window covers the grid, there is one.
Plane usual_tones(const Plane& cells, const CellLine& down, const CellLine& across) {
  const bool single = down.window == down.count && across.window == across.count;
  const auto thinned = [&](const CellLine& line) {
    if (single) return line;
    const Index reach = line.window - line.window / 4;
    const Index step = std::max<Index>(1, reach / kMediansAlong);
    return CellLine{line.count / step, std::min(line.count / step, reach / step | 1)};
  };
  const CellLine y = thinned(down), x = thinned(across);
  const Plane tones = resized({cells}, y.count, x.count);
  Plane out(single ? 1 : y.count, single ? 1 : x.count), part;
  for (Index i = 0; i < out.size(); ++i) {
    const auto first = [](Index at, const CellLine& line) {
      return std::clamp<Index>(at - line.window / 2, 0, line.count - line.window);
    };
    part = tones.block(first(i / out.cols(), y), first(i % out.cols(), x), y.window, x.window);
    float *begin = part.data(), *middle = begin + part.size() / 2;
    std::nth_element(begin, middle, begin + part.size());
    out(i) = part.size() % 2 ? *middle : (*middle + *std::max_element(begin, middle)) / 2;
  }
  return out;
}

// The levels of a plane down to that of the cells, and one more that is only smoother.
class Levels {
 public:
  Levels(const Plane& plane, int count, const CellLine& down, const CellLine& across) {
    add(plane, kBlur);
    while (int(planes_.size()) < count) {
      const Plane& last = planes_.back();
      add(resized({last}, last.rows() / 2, last.cols() / 2), kBlur);
    }
    add(planes_.back(), 2 * kBlur);
    usual_ = usual_tones(planes_[count - 1], down, across);
  }

  Eigen::Map<const Vector<float>> tones() const {
    const Plane& cells = planes_[planes_.size() - 2];
    return {cells.data(), cells.size()};
  }

  // Where no level is far enough on, the median tone is the background.
  template <int first, bool means>
  void respond(std::size_t level, Out<float> out) const {
    const Plane& plane = planes_[level];
    const auto enlarged = [&](std::size_t other) {
      return resized({planes_[std::min(other, planes_.size() - 1)]}, plane.rows(), plane.cols());
    };
    const Plane far = level + 4 < planes_.size() ? enlarged(level + 4)
                      : usual_.size() > 1 ? resized({usual_}, plane.rows(), plane.cols())
                                          : Plane::Constant(plane.rows(), plane.cols(), usual_(0));
    const Index cell = plane.rows() / planes_.back().rows();
    cell_responses<first, means>(plane, enlarged(level + 2), far, cell, out);
  }

 private:
  void add(const Plane& plane, float sigma) {
    Plane out(plane.rows(), plane.cols());
    smooth(plane, sigma, out, {});
    planes_.push_back(std::move(out));
  }

  std::vector<Plane> planes_;
  Plane usual_;
};

float nearness(Index i, const CellLine& line) {
  return std::exp2(-float(std::min<Index>({line.place(i), line.window - 1 - line.place(i), 20})));
}

}  // namespace

Index surface_dimension(int bands) {
  const Index of_band = kTones * std::size(kBandLevels) + 1;
  return (2 * kLevels + 1) * kResponses + 4 + (bands > 1 ? bands * of_band : 0);
}

void surface_cells(const Image& image, const CellLine& down, const CellLine& across,
                   Out<float> out) {
  const Index rows = down.count, columns = across.count;
  require(rows > 0 && columns > 0 && out.rows() == rows * columns &&
              out.cols() == surface_dimension(image.channels),
          "the output must have a descriptor for each cell");
  const Index height = rows * kCell, width = columns * kCell;
  const Index bands = image.channels > 1 ? image.channels : 0, responses = out.cols() - 4 - bands;
  Index filled = 0;
  const auto next = [&](Index count) { return out.middleCols((filled += count) - count, count); };

  const Levels grey(logarithm(resized({grey_of(image)}, height, width)), kLevels, down, across);
  for (int level = 0; level < kLevels; ++level) grey.respond<0, true>(level, next(2 * kResponses));
  grey.respond<0, false>(kLevels, next(kResponses));
  out.col(responses) = grey.tones();
  if (bands) {
    const Plane half = resized(image, height / 2, width / 2), logarithms = logarithm(half);
    const Plane together = logarithm(grey_of({half, image.channels}));
    Plane own(height / 2, width / 2);
    for (Index b = 0; b < bands; ++b) {
      for (Index i = 0; i < own.size(); ++i) own(i) = logarithms(i * bands + b) - together(i);
      const Levels band(own, kLevels - 1, down, across);
      for (const int level : kBandLevels)
        band.respond<kResponses - kTones, false>(level, next(kTones));
      out.col(responses + 1 + b) = band.tones();
    }
  }
  for (Index i = 0; i < out.rows(); ++i) {
    out.row(i).head(responses) = (out.row(i).head(responses).array() + kFaintest).log();
    const float x = nearness(i % columns, across), y = nearness(i / columns, down);
    out.row(i).tail<3>() << x, y, std::max(x, y);
  }
}

}  // namespace akic
