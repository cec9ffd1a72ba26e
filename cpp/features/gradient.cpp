#include "features/gradient.hpp"

namespace akic {

using namespace simd;

GradientRow::GradientRow(const Image& image)
    : image_(image),
      dx_(Vector<float>::Zero(image.values.cols() + kLanes)),
      dy_(dx_),
      magnitude_(round_up(image.width(), kLanes)),
      angle_(magnitude_.size()) {}

void GradientRow::compute(Index y) {
  using Row = Eigen::Map<const Vector<float>>;
  const Index size = image_.values.cols(), width = image_.width(), c = image_.channels;
  const Row here(image_.row(y), size);
  const float dy_scale = y == 0 || y == image_.height() - 1 ? 1.0f : 0.5f;
  dy_.head(size) = dy_scale * (Row(image_.row(y + 1), size) - Row(image_.row(y - 1), size));
  if (width == 1) {
    dx_.setZero();
  } else {
    dx_.segment(c, size - 2 * c) = 0.5f * (here.tail(size - 2 * c) - here.head(size - 2 * c));
    dx_.head(c) = here.segment(c, c) - here.head(c);
    dx_.segment(size - c, c) = here.tail(c) - here.segment(size - 2 * c, c);
  }

  if (c == 3) {
    const auto energy = [&](Index i) { return dx_[i] * dx_[i] + dy_[i] * dy_[i]; };
    for (Index x = 0; x < width; ++x) {
      const float r = energy(3 * x), g = energy(3 * x + 1), b = energy(3 * x + 2);
      // Arithmetic instead of branches, which would be mispredicted half the time.
      const Index best = 3 * x + std::max(Index(g > r), 2 * Index(b > std::max(r, g)));
      dx_[x] = dx_[best];
      dy_[x] = dy_[best];
    }
  }
  for (Index x = 0; x < width; x += kLanes) {
    const Floats dx = load(dx_.data() + x), dy = load(dy_.data() + x);
    store(magnitude_.data() + x, sqrt(dx * dx + dy * dy));
    store(angle_.data() + x, turns(dx, dy));
  }
}

void GradientRow::spread(int bins, float period, Index stride, float* out) const {
  const float *magnitude = magnitude_.data(), *angle = angle_.data();
  const float count = float(bins), per_turn = count / period;
  const Index width = image_.width();
  for (Index first = 0; first < stride; first += 8) {
    Octet centres = Octet{0, 1, 2, 3, 4, 5, 6, 7} + float(first);
    for (Index b = std::max<Index>(bins - first, 0); b < 8; ++b) centres[b] = 1e6f;
    for (Index x = 0; x < width; ++x) {
      // Angles lie within two periods, so two folds give the distance round the circle.
      Octet distance = abs(angle[x] * per_turn - centres);
      if (period < 1) distance = min(distance, abs(distance - 2 * count));
      distance = min(distance, abs(distance - count));
      store(out + x * stride + first, max(magnitude[x] - magnitude[x] * distance, Octet{}));
    }
  }
}

}  // namespace akic
