#include "vocabulary/kmeans.hpp"

namespace akic {
namespace {

using namespace simd;

// With x and c taken about the centres' mean, the nearest centre maximises x . c - |c|^2 / 2.
Screen nearest_screen(const Matrix<float>& centred, Index neighbours) {
  // Among many neighbours, the bar is already several places below the last of them.
  const float deviations = neighbours < 10 ? 3.5f : 1.5f;
  return {centred,
          -0.5f * centred.rowwise().squaredNorm(),
          {.best = neighbours, .deviations = deviations}};
}

// The least value that at least n of the `count` do not exceed. A vector of spare entries follows.
float nth_least(float* values, Index count, Index n) {
  if (count > 12 * kLanes) {
    std::vector<float> copy(values, values + count);
    // NaN would break the ordering that selection relies on.
    std::replace_if(copy.begin(), copy.end(), [](float v) { return std::isnan(v); }, INFINITY);
    std::nth_element(copy.begin(), copy.begin() + n - 1, copy.end());
    return copy[n - 1];
  }
  // Among few values, counting beats selection, whose branches are all mispredicted.
  Floats limits = splat(INFINITY);
  store(values + count, limits);
  for (Index j = 0; j < count; j += kLanes) {
    const Floats mine = load(values + j);
    Ints within{};
    for (Index other = 0; other < count; ++other) within -= values[other] <= mine;
    limits = min(limits, within >= int(n) ? mine : splat(INFINITY));
  }
  return -largest(-limits);
}

class Codebook {
 public:
  Codebook(In<float> centres, const Softness& softness)
      : dimension_(centres.cols()),
        neighbours_(std::min(softness.neighbours, centres.rows())),
        sharpness_(0.5f / softness.temperature),
        centres_(padded(centres, kLanes)),
        origin_(centres_.colwise().mean()),
        screen_(nearest_screen(centres.rowwise() - origin_.head(dimension_), neighbours_)) {}

  const Screen& screen() const { return screen_; }
  Index size() const { return centres_.rows(); }
  Index dimension() const { return dimension_; }

  void features(const float* x, float* out) const {
    for (Index d = 0; d < origin_.size(); d += kLanes)
      store(out + d, load(x + d) - load(&origin_[d]));
  }

  auto residual(const float* x, int k) const {
    return [x, centre = row_of(centres_, k)](Index d) { return load(x + d) - load(centre + d); };
  }

  // The nearest centre comes first.
  Assignment assign(std::span<int> list, float* values) const {
    if (neighbours_ > 1) list = keep_nearest(list, values);
    Index nearest = 0;
    float least = values[0];
    for (Index j = 1; j < Index(list.size()); ++j) {
      nearest += (j - nearest) * (values[j] < least);
      least = std::min(least, values[j]);
    }
    std::swap(list[0], list[nearest]);
    std::swap(values[0], values[nearest]);
    if (neighbours_ == 1) {
      values[0] = 1;
      return {list.first(1), values, least};
    }
    for (std::size_t j = 0; j < list.size(); ++j) values[j] = sharpness_ * (least - values[j]);
    softmax(values, Index(list.size()), 0);
    return {list, values, least};
  }

 private:
  std::span<int> keep_nearest(std::span<int> list, float* values) const {
    const Index count = Index(list.size());
    const float limit = nth_least(values, count, neighbours_);
    Index ties =
        neighbours_ - std::count_if(values, values + count, [&](float v) { return v < limit; });
    std::size_t kept = 0;
    for (Index j = 0; j < count; ++j) {
      const float value = values[j];
      list[kept] = list[j];
      values[kept] = value;
      ties -= value == limit;
      kept += (value < limit) | ((value == limit) & (ties >= 0));
    }
    return list.first(std::max<std::size_t>(kept, 1));
  }

  Index dimension_, neighbours_;
  float sharpness_;
  Matrix<float> centres_;
  Eigen::RowVectorXf origin_;
  Screen screen_;
};

}  // namespace

void nearest_centres(In<float> rows, In<float> centres, Out<std::int32_t> out,
                     const Workers& workers) {
  require(out.rows() == rows.rows() && out.cols() > 0 && out.cols() <= centres.rows() &&
              rows.cols() == centres.cols(),
          "the output needs a row for each row, and no more columns than there are centres");
  const Codebook codebook(centres, {out.cols(), 1});
  out.setZero();
  parallel_blocks(workers, rows.rows(), 256, [&](Index begin, Index end) {
    for_each_assignment(codebook, rows, begin, end,
                        [&](Index i, const float*, const Assignment& a) {
                          std::copy(a.components.begin(), a.components.end(), row_of(out, i));
                        });
  });
}

double codebook_sums(In<float> rows, In<float> centres, const Softness& softness,
                     const Pooling& pooling, Out<double> sums, OutVector<std::int32_t> labels,
                     OutVector<float> distances, const Workers& workers) {
  require(centres.size() > 0 && softness.neighbours > 0 && softness.temperature > 0,
          "centres, a neighbour and a positive temperature are needed");
  require(labels.size() == distances.size() && (labels.size() == 0 || labels.size() == rows.rows()),
          "labels and distances must be empty or have an entry for each row");
  const Codebook codebook(centres, softness);
  const auto observe = [&](Index i, const Assignment& assignment) {
    if (labels.size() == 0) return;
    labels[i] = assignment.components[0];
    distances[i] = assignment.score;
  };
  return sums.cols() == 1 ? accumulate<0>(codebook, rows, pooling, sums, workers, observe)
                          : accumulate<1>(codebook, rows, pooling, sums, workers, observe);
}

}  // namespace akic
