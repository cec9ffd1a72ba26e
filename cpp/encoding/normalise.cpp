#include "encoding/normalise.hpp"

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

// The sums of one region, a component at a time, so that nothing large is copied.
class Region {
 public:
  Region(In<double> sums, In<double> regions, Index r)
      : sums_(sums), components_(sums.rows() / regions.cols()), row_(sums.cols()) {
    for (Index cell = 0; cell < regions.cols(); ++cell) {
      if (regions(r, cell) == 0) continue;
      starts_.push_back(cell * components_);
      mass_ += sums.col(0).segment(cell * components_, components_).sum();
    }
  }

  double mass() const { return mass_; }

  const Eigen::RowVectorXd& component(Index k) {
    row_.setZero();
    for (const Index start : starts_) {
      if (sums_(start + k, 0) != 0) row_ += sums_.row(start + k);
    }
    return row_;
  }

 private:
  In<double> sums_;
  Index components_;
  std::vector<Index> starts_;
  double mass_ = 0;
  Eigen::RowVectorXd row_;
};

void signed_root(float* values, Index size) {
  Index i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    store(values + i, with_sign_of(sqrt(abs(load(values + i))), load(values + i)));
  }
  for (; i < size; ++i) values[i] = std::copysign(std::sqrt(std::abs(values[i])), values[i]);
}

// The vector starts with `parts` matrices of components x width.
void normalise(Eigen::Ref<Eigen::RowVectorXf> v, Index parts, Index components, Index width,
               const Normalisation& how) {
  const auto inverse_root = [](double squares) {
    return squares > 0 ? float(1 / std::sqrt(squares)) : 0;
  };
  if (how.root) signed_root(v.data(), v.size());
  const auto block = [&](Index p, Index k) {
    return v.segment((p * components + k) * width, width);
  };
  double total = v.tail(v.size() - parts * components * width).squaredNorm();
  for (Index k = 0; k < components; ++k) {
    double squares = 0;
    for (Index p = 0; p < parts; ++p) squares += block(p, k).squaredNorm();
    const float scale = how.per_component ? inverse_root(squares) : 1;
    for (Index p = 0; how.per_component && p < parts; ++p) block(p, k) *= scale;
    total += squares * scale * scale;
  }
  if (how.l2) v *= inverse_root(total);
}

Index count_components(In<double> sums, In<double> regions, Out<float> out) {
  require(regions.cols() > 0 && sums.rows() > 0 && sums.rows() % regions.cols() == 0 &&
              out.rows() == regions.rows(),
          "sums, regions and the output must agree on the cells and regions");
  return sums.rows() / regions.cols();
}

}  // namespace

void fisher_vectors(In<double> sums, In<double> regions, InVector<double> weights,
                    const Normalisation& normalisation, Out<float> out) {
  const Index components = count_components(sums, regions, out), d = sums.cols() / 2;
  const Index half = components * d;
  const bool weight_terms = out.cols() > 2 * half;
  require(sums.cols() % 2 == 1 && weights.size() == components &&
              out.cols() == 2 * half + (weight_terms ? components - 1 : 0),
          "the output must have the Fisher vector's length");
  out.setZero();
  for (Index r = 0; r < regions.rows(); ++r) {
    Region region(sums, regions, r);
    const double n = region.mass(), w0 = weights[0], q0 = region.component(0)[0];
    if (n <= 0) continue;
    for (Index k = 0; k < components; ++k) {
      const double w = weights[k];
      if (w <= 0) continue;
      const Eigen::RowVectorXd& s = region.component(k);
      const double scale = 1 / (n * std::sqrt(w));
      out.row(r).segment(k * d, d) = (scale * s.segment(1, d)).cast<float>();
      out.row(r).segment(half + k * d, d) =
          (scale / std::sqrt(2.0) * (s.tail(d).array() - s[0])).cast<float>();
      if (weight_terms && k > 0 && w0 > 0) {
        out(r, 2 * half + k - 1) = float((s[0] / w - q0 / w0) / (n * std::sqrt(1 / w + 1 / w0)));
      }
    }
    normalise(out.row(r), 2, components, d, normalisation);
  }
}

void residual_vectors(In<double> sums, In<double> regions, double s, double power,
                      const Normalisation& normalisation, Out<float> out) {
  const Index components = count_components(sums, regions, out), d = sums.cols() - 1;
  const Index width = out.cols() / components;
  require(out.cols() % components == 0 && (width == d || width == d + 1),
          "the output must have K D or K (D + 1) columns");
  out.setZero();
  for (Index r = 0; r < regions.rows(); ++r) {
    Region region(sums, regions, r);
    for (Index k = 0; k < components; ++k) {
      const Eigen::RowVectorXd& row = region.component(k);
      if (row[0] <= 0) continue;
      const double scale = 1 / (region.mass() * std::pow(row[0] / region.mass(), power));
      if (width > d) out(r, k * width) = float(scale * s * row[0]);
      out.row(r).segment((k + 1) * width - d, d) = (scale * row.tail(d)).cast<float>();
    }
    normalise(out.row(r), 1, components, width, normalisation);
  }
}

void quantise(In<float> values, float step, Out<std::int8_t> out) {
  require(step > 0 && out.rows() == values.rows() && out.cols() == values.cols(),
          "the step must be positive and the output of the same shape");
  const Index size = values.cols();
  for (Index r = 0; r < values.rows(); ++r) {
    const float* __restrict in = row_of(values, r);
    std::int8_t* __restrict target = row_of(out, r);
    for (Index i = 0; i < size; ++i) {
      // The offset makes truncation round to the nearest.
      target[i] =
          std::int8_t(int(std::min(std::max(in[i] * (1 / step), -127.f), 127.f) + 128.5f) - 128);
    }
  }
}

}  // namespace akic
