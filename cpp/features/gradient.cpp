#include "features/gradient.hpp"

namespace akic {

using namespace simd;

namespace {

// Two floats, again and again.
Octets splat_pair(const float* pair) {
  using Doubles = std::uint64_t __attribute__((vector_size(sizeof(Octets))));
  return Octets(splat<Doubles>(load<std::uint64_t>(pair)));
}

// Moves every lane up by one.
template <int... lane>
Floats first_repeated(Floats v, std::integer_sequence<int, lane...>) {
  return __builtin_shufflevector(v, v, (lane ? lane - 1 : 0)...);
}

template <int fixed_channels>
void strongest_channel(const float* __restrict dx, const float* __restrict dy, Index width,
                       Index channels, float* __restrict best_dx, float* __restrict best_dy) {
  const Index n = fixed_channels ? fixed_channels : channels;
  for (Index i = 0; i < width; ++i) {
    float x = dx[n * i], y = dy[n * i];
    for (Index c = 1; c < n; ++c) {
      const float u = dx[n * i + c], v = dy[n * i + c];
      const bool stronger = u * u + v * v > x * x + y * y;
      x = stronger ? u : x;
      y = stronger ? v : y;
    }
    best_dx[i] = x;
    best_dy[i] = y;
  }
}

}  // namespace

GradientRow::GradientRow(const Image& image)
    : image_(image),
      dx_(image.channels > 1 ? image.values.cols() : 0),
      dy_(dx_.size()),
      magnitude_(Vector<float>::Zero(round_up(image.width(), kLanes))),
      angle_(magnitude_) {}

// A grey row in one pass. Its first and last pixels see themselves in place of a neighbour.
void GradientRow::compute_grey(Index y) {
  const Index width = image_.width();
  const float *above = image_.row(y - 1), *below = image_.row(y + 1), *upcoming = image_.row(y + 3);
  const float dy_scale = y == 0 || y == image_.height() - 1 ? 1.0f : 0.5f;
  const float *here = image_.row(y), last = float(width - 1);
  float *magnitude = magnitude_.data(), *angle = angle_.data();
  const auto write = [=](Index x, Floats dx, Floats dy) {
    store(magnitude + x, sqrt(dx * dx + dy * dy));
    store(angle + x, turns(dx, dy));
  };
  const auto at_edge = [&](Index x) {
    const Floats left =
        x ? load_within(here, x - 1, width)
          : first_repeated(load_within(here, 0, width), std::make_integer_sequence<int, kLanes>());
    const Floats place = lane_numbers() + float(x), own = load_within(here, x, width);
    const Floats difference = (place < last ? load_within(here, x + 1, width) : own) - left;
    write(x, (place > 0) & (place < last) ? 0.5f * difference : difference,
          dy_scale * (load_within(below, x, width) - load_within(above, x, width)));
  };
  at_edge(0);
  Index x = kLanes;
  for (; x + kLanes < width; x += kLanes) {
    __builtin_prefetch(upcoming + x, 0, 2);
    write(x, 0.5f * (load(here + x + 1) - load(here + x - 1)),
          dy_scale * (load(below + x) - load(above + x)));
  }
  if (x < width) at_edge(x);
}

void GradientRow::compute(Index y) {
  if (image_.channels == 1) return compute_grey(y);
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

  const auto choose = c == 3 ? strongest_channel<3> : strongest_channel<0>;
  choose(dx_.data(), dy_.data(), width, c, magnitude_.data(), angle_.data());
  for (Index x = 0; x < width; x += kLanes) {
    const Floats dx = load(&magnitude_[x]), dy = load(&angle_[x]);
    store(magnitude_.data() + x, sqrt(dx * dx + dy * dy));
    store(angle_.data() + x, turns(dx, dy));
  }
}

void GradientRow::spread(int bins, float period, Index stride, float* out) {
  const float count = float(bins), *magnitude = magnitude_.data();
  const Index width = image_.width();
  float* position = angle_.data();
  for (Index x = 0; x < width; x += kLanes) {
    const Floats turned = load(position + x) * (count / period);
    store(position + x, turned > count ? turned - count : turned);
  }
  // Only the first bin is also reached the other way round the circle.
  const auto shares = [=](Octets at, Octets size, Octets centres) {
    return max(size - size * min(abs(at - centres), centres + count - at), Octets{});
  };
  const auto centres_from = [=](Index first) {
    float own[kOctetLanes];
    for (int b = 0; b < kOctetLanes; ++b) {
      const Index bin = first + (stride == 8 ? b % 8 : b);
      own[b] = bin < bins ? float(bin) : 1e6f;
    }
    return load<Octets>(own);
  };
  if (stride < kOctetLanes) {  // A vector then holds two pixels' bins.
    static constexpr std::int32_t kPixels[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    const Octets centres = centres_from(0);
    for (Index x = 0; x < width; x += 2) {
      const auto both = [x](const float* row) { return permuted(splat_pair(row + x), kPixels); };
      const Octets pair = shares(both(position), both(magnitude), centres);
      x + 1 < width ? store(out + 8 * x, pair) : store(out + 8 * x, load<Octet>(&pair));
    }
    return;
  }
  for (Index first = 0; first < stride; first += kOctetLanes) {
    const Octets centres = centres_from(first);
    for (Index x = 0; x < width; ++x) {
      store(out + x * stride + first,
            shares(splat<Octets>(position[x]), splat<Octets>(magnitude[x]), centres));
    }
  }
}

}  // namespace akic
