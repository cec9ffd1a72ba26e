// Bounds on the K scores f . w_k + b_k of some rows, from products of bytes.
//
// f and each w_k are scaled to a norm of at most N and rounded to bytes, of which a processor
// multiplies four times as many a cycle as of floats. Rounding adds an error with a standard
// deviation of at most N sqrt(2 / 12) units, and the bounds are some deviations to either side.
//
// Each lane of a vector holds another row, so nothing is ever summed or compared across lanes.
#pragma once

#include "support/matrix.hpp"
#include "support/simd.hpp"

namespace akic {

class RoughScores {
 public:
  static constexpr Index kVectors = 2, kRows = kVectors * simd::kLanes;  // Scored at once.
  static constexpr Index kMostBest = 64;

  // The features of a row x: u = (x - origin) scale and then, unless `mean_squares` is empty,
  // (u^2 - mean_squares) / 2. Or else the entries of u that are not `lumped`, and the others' norm.
  struct Features {
    Vector<float> origin, scale, mean_squares;
    Vector<bool> lumped = {};
  };

  struct Scratch {
    Buffer<float> features, upper;  // The second is left with kRows upper bounds for each k.
    Buffer<std::int32_t> quads;
  };

  // `coefficients` has a row for each of K components and a column for each feature.
  RoughScores(const Features& features, const Matrix<float>& coefficients,
              const Vector<float>& offsets, float deviations);

  // Both take kRows rows, padded to whole vectors. The bounds of a row that is not finite are NaN.
  // This gives each row a score that `best` components are sure to reach,
  void bound(const float* rows, Index best, Scratch& scratch, float* bars) const;
  // and this the component with the highest upper bound.
  void guess(const float* rows, Scratch& scratch, Index* components) const;

 private:
  void quantise(const float* rows, float* features, std::int32_t* quads, float* units) const;
  template <class Use>
  void multiply(const float* rows, Scratch& scratch, Use use) const;

  Index count_, dimension_, n_quads_;
  Features features_;
  float margin_;
  Vector<float> dither_, steps_, offsets_;
  Vector<std::int32_t> panels_, starts_;
};

}  // namespace akic
