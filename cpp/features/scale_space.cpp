#include "features/scale_space.hpp"

namespace akic {

Octave::Octave(Index height, Index width, const Shape& shape)
    : shape_(shape), height_(height), planes_(shape.levels * height, width) {}

Octave::Octave(In<float> plane, float blur, const Shape& shape, const Workers& workers)
    : Octave(plane.rows(), plane.cols(), shape) {
  smooth(plane, std::sqrt(shape.sigma * shape.sigma - blur * blur), planes_.topRows(height_),
         workers);
  smooth_levels(workers);
}

Octave Octave::next(const Workers& workers) const {
  Octave result(blocks_of(height_, 2), blocks_of(width(), 2), shape_);
  const auto even = Eigen::seq(0, Eigen::last, 2);
  result.planes_.topRows(result.height_) = level(shape_.per_octave)(even, even);
  result.smooth_levels(workers);
  return result;
}

void Octave::smooth_levels(const Workers& workers) {
  for (int s = 1; s < shape_.levels; ++s) {
    const float from = sigma(float(s - 1)), to = sigma(float(s));
    smooth(level(s - 1), std::sqrt(to * to - from * from), planes_.middleRows(s * height_, height_),
           workers);
  }
}

}  // namespace akic
