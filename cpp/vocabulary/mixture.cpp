#include "vocabulary/mixture.hpp"

#include <numbers>

namespace akic {
namespace {

using namespace simd;
using Table = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

// The screen's error grows with the norms of its features and coefficients, so both are made small.
// With u = (x - overall mean) / (typical sigma), a component's log-density is, up to a term that
// all share, linear in u and (u^2 - E u^2) / 2; the half balances the two kinds.
struct Standardisation {
  Row mean, sigma, mean_square;

  explicit Standardisation(const MixtureParameters& p) {
    const Eigen::RowVectorXd w = p.weights.transpose() / p.weights.sum();
    mean = w * p.means;
    sigma = (w * p.variances).array().sqrt();
    mean_square =
        1 + (w * (p.means.array().rowwise() - mean).square().matrix()).array() / sigma.square();
  }

  Screen screen(const MixtureParameters& p, const Vector<double>& log_peaks) const {
    const Table m = (p.means.array().rowwise() - mean).rowwise() / sigma;
    const Table precision = p.variances.array().inverse().rowwise() * sigma.square();
    Matrix<float> coefficients(m.rows(), 2 * m.cols());
    coefficients << (m * precision).cast<float>(), (1 - precision).cast<float>();
    const Table constants = (1 - precision).rowwise() * mean_square - m.square() * precision;
    const Vector<double> offsets = log_peaks + 0.5 * constants.matrix().rowwise().sum();
    // What slips under a narrow margin is a posterior that was close to the cutoff anyway.
    return {coefficients, offsets.cast<float>(), {.gap = -std::log(p.cutoff), .deviations = 1.5f}};
  }
};

Vector<double> log_peaks(const MixtureParameters& p) {
  // A float logarithm is vectorised, and as accurate as the scores that it is added to.
  const Vector<double> log_volumes =
      p.variances.cast<float>().array().log().cast<double>().rowwise().sum();
  return p.weights.array().max(1e-300).log() -
         0.5 * (log_volumes.array() + double(p.means.cols()) * std::log(2 * std::numbers::pi));
}

class Mixture {
 public:
  explicit Mixture(const MixtureParameters& p) : Mixture(p, Standardisation(p), log_peaks(p)) {}

  const Screen& screen() const { return screen_; }
  Index size() const { return means_.rows(); }
  Index dimension() const { return dimension_; }

  void features(const float* x, float* out) const {
    const float *origin = origin_.data(), *scale = scale_.data(), *squares = mean_square_.data();
    const Index size = dimension_;
    const auto standard = [&](Index d) {
      return (load(x + d) - load(origin + d)) * load(scale + d);
    };
    for (Index d = 0; d < size; d += kLanes) store(out + d, standard(d));
    for (Index d = 0; d < size; d += kLanes) {
      store(out + size + d, 0.5f * (standard(d) * standard(d) - load(squares + d)));
    }
  }

  auto residual(const float* x, int k) const {
    return [x, mean = row_of(means_, k), scale = row_of(inverse_sigmas_, k)](Index d) {
      return (load(x + d) - load(mean + d)) * load(scale + d);
    };
  }

  Assignment assign(std::span<int> list, float* values) const {
    float highest = -INFINITY;
    for (std::size_t j = 0; j < list.size(); ++j) {
      values[j] = log_peaks_[list[j]] - 0.5f * values[j];
      highest = std::max(highest, values[j]);
    }
    const float bar = highest + log_cutoff_;
    std::size_t kept = 0;
    for (std::size_t j = 0; j < list.size(); ++j) {
      const float value = values[j];
      list[kept] = list[j];
      values[kept] = value;
      kept += !(value < bar);
    }
    return {list.first(kept), values, highest, softmax(values, Index(kept), highest)};
  }

 private:
  Mixture(const MixtureParameters& p, const Standardisation& standard, const Vector<double>& peaks)
      : dimension_(p.means.cols()),
        log_cutoff_(std::log(p.cutoff)),
        means_(padded(p.means, kLanes)),
        inverse_sigmas_(padded(p.variances.cast<float>().cwiseSqrt().cwiseInverse(), kLanes)),
        origin_(padded(standard.mean.matrix(), kLanes)),
        scale_(padded(standard.sigma.inverse().matrix(), kLanes)),
        mean_square_(padded(standard.mean_square.matrix(), kLanes)),
        log_peaks_(peaks.cast<float>()),
        screen_(standard.screen(p, peaks)) {}

  Index dimension_;
  float log_cutoff_;
  Matrix<float> means_, inverse_sigmas_, origin_, scale_, mean_square_;
  Vector<float> log_peaks_;
  Screen screen_;
};

Mixture checked_mixture(const MixtureParameters& p) {
  require(p.means.size() > 0 && p.weights.size() == p.means.rows() &&
              p.variances.rows() == p.means.rows() && p.variances.cols() == p.means.cols(),
          "weights, means and variances must describe the same components");
  require(p.cutoff > 0 && p.cutoff <= 1, "the cutoff must be in (0, 1]");
  return Mixture(p);
}

}  // namespace

double mixture_sums(In<float> rows, const MixtureParameters& parameters, const Pooling& pooling,
                    Out<double> sums, const Workers& workers) {
  const Mixture mixture = checked_mixture(parameters);
  const auto ignore = [](Index, const Assignment&) {};
  return sums.cols() == 1 ? accumulate<0>(mixture, rows, pooling, sums, workers, ignore)
                          : accumulate<2>(mixture, rows, pooling, sums, workers, ignore);
}

void mixture_posteriors(In<float> rows, const MixtureParameters& parameters,
                        OutVector<float> log_likelihoods, OutVector<std::int32_t> labels,
                        Out<float> posteriors, const Workers& workers) {
  const Mixture mixture = checked_mixture(parameters);
  const Index n = rows.rows();
  require(rows.cols() == mixture.dimension() && log_likelihoods.size() == n && labels.size() == n &&
              (posteriors.size() == 0 ||
               (posteriors.rows() == n && posteriors.cols() == mixture.size())),
          "the outputs must have a row for each input row");
  parallel_blocks(workers, n, 2048, [&](Index begin, Index end) {
    for_each_assignment(mixture, rows, begin, end, [&](Index i, const float*, const Assignment& a) {
      const std::size_t count = a.components.size();
      log_likelihoods[i] = a.score + std::log(a.mass);
      labels[i] = a.components[std::max_element(a.weights, a.weights + count) - a.weights];
      if (posteriors.size() == 0) return;
      posteriors.row(i).setZero();
      for (std::size_t j = 0; j < count; ++j) posteriors(i, a.components[j]) = a.weights[j];
    });
  });
}

}  // namespace akic
