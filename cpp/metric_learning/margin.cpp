#include "metric_learning/margin.hpp"

namespace akic {
namespace {

constexpr Index kPointsPerTask = 256;

struct Pair {
  double distance, slope;  // The slope is with respect to e.
};

struct Space {
  In<double> points;
  Geometry geometry;
  double k;

  double chord(Index a, Index b) const {
    const double last = points(a, points.cols() - 1) - points(b, points.cols() - 1);
    const double e = (points.row(a) - points.row(b)).squaredNorm();
    return std::max(geometry == Geometry::kHyperbolic ? e - 2 * last * last : e, 0.0);
  }

  Pair measure(double e) const {
    if (geometry == Geometry::kSquared) return {e, 1};
    const double root = std::sqrt(e);
    // Where a distance has no derivative, at equal or opposite points, the slope is taken as 0.
    const auto over = [](double scale, double q) {
      return q > 1e-14 ? scale / (2 * std::sqrt(q)) : 0;
    };
    if (geometry == Geometry::kFlat) return {root, over(1, e)};
    if (geometry == Geometry::kElliptic) {
      return {2 * k * std::asin(std::min(root / 2, 1.0)), over(k, e * (1 - e / 4))};
    }
    return {2 * k * std::asinh(root / 2), over(k, e * (1 + e / 4))};
  }

  // The e at which a distance is reached.
  double chord_at(double distance) const {
    if (geometry == Geometry::kSquared) return distance;
    if (geometry == Geometry::kFlat) return distance * distance;
    const double half = distance / (2 * k);
    if (geometry == Geometry::kElliptic) return half < 1.57 ? 4 * std::pow(std::sin(half), 2) : 5;
    return 4 * std::pow(std::sinh(half), 2);
  }
};

// One point's terms. `pulls` gets the loss's slope in e for each target, and then for each rival.
double point_loss(const Space& space, Index i, In<std::int32_t> targets, In<std::int32_t> rivals,
                  double mu, std::vector<Pair>& near, double* pulls) {
  double loss = 0, farthest = 0;
  near.clear();
  for (Index j = 0; j < targets.cols() && targets(i, j) >= 0; ++j) {
    near.push_back(space.measure(space.chord(i, targets(i, j))));
    loss += near[j].distance;
    pulls[j] = near[j].slope;
    farthest = std::max(farthest, near[j].distance);
  }
  const double reach = space.chord_at(farthest + 1);
  for (Index l = 0; !near.empty() && l < rivals.cols(); ++l) {
    if (rivals(i, l) < 0) continue;
    const double e = space.chord(i, rivals(i, l));
    if (e >= reach) continue;
    const Pair rival = space.measure(e);
    for (std::size_t j = 0; j < near.size(); ++j) {
      const double violation = 1 + near[j].distance - rival.distance;
      if (violation <= 0) continue;
      loss += mu * violation;
      pulls[j] += mu * near[j].slope;
      pulls[targets.cols() + l] -= mu * rival.slope;
    }
  }
  return loss;
}

}  // namespace

double margin_loss(In<double> points, In<std::int32_t> targets, In<std::int32_t> rivals,
                   Geometry geometry, double k, double mu, Out<double> gradient,
                   const Workers& workers) {
  const Index n = points.rows(), width = points.cols();
  require(n > 0 && targets.size() > 0 && rivals.size() > 0 && targets.rows() == n &&
              rivals.rows() == n && gradient.rows() == n && gradient.cols() == width &&
              targets.maxCoeff() < n && rivals.maxCoeff() < n,
          "targets, rivals and the gradient must have a row for each point");
  const Space space{points, geometry, k};
  Matrix<double> pulls = Matrix<double>::Zero(n, targets.cols() + rivals.cols());
  Vector<double> losses(n);
  parallel_blocks(workers, n, kPointsPerTask, [&](Index begin, Index end) {
    std::vector<Pair> near;
    for (Index i = begin; i < end; ++i)
      losses[i] = point_loss(space, i, targets, rivals, mu, near, row_of(pulls, i));
  });

  // A pair changes two rows, so threads take columns instead, and the order of sums is fixed.
  gradient.setZero();
  const Index columns =
      n < 4 * kPointsPerTask ? width : round_up(blocks_of(width, workers.threads), 8);
  parallel_blocks(workers, width, columns, [&](Index begin, Index end) {
    const auto part = points.middleCols(begin, end - begin);
    Matrix<double> sums = Matrix<double>::Zero(n, end - begin);
    Eigen::RowVectorXd change(end - begin);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < pulls.cols(); ++j) {
        if (pulls(i, j) == 0) continue;
        const Index other = j < targets.cols() ? targets(i, j) : rivals(i, j - targets.cols());
        change = 2 * pulls(i, j) * (part.row(i) - part.row(other));
        sums.row(i) += change;
        sums.row(other) -= change;
      }
    }
    gradient.middleCols(begin, end - begin) = sums;
  });
  if (geometry == Geometry::kHyperbolic) gradient.col(width - 1) *= -1;
  return losses.sum();
}

}  // namespace akic
