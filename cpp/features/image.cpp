#include "features/image.hpp"

#include "support/simd.hpp"
#include "support/weighted_sum.hpp"

namespace akic {
namespace {

using namespace simd;

// Tasks of about this many values keep small images on one thread.
Index rows_per_task(Index row_size) { return std::max<Index>(8, 32768 / row_size); }

// Output i is the sum over t of weights(i, t) * input[first[i] + t].
struct Resampler {
  std::vector<Index> first;
  Matrix<float> weights;

  Resampler(Index from, Index to) : first(to) {
    const double ratio = double(from) / double(to);
    // Linear interpolation is the average over a window one input pixel wide.
    const double window = std::max(ratio, 1.0);
    const Index taps = std::min(from, Index(std::ceil(window)) + 1);
    weights.resize(to, taps);
    for (Index i = 0; i < to; ++i) {
      const double low = std::clamp((i + 0.5) * ratio - window / 2, 0.0, from - window);
      first[i] = std::min(Index(low), from - taps);
      for (Index t = 0; t < taps; ++t) {
        const double left = double(first[i] + t);
        const double overlap = std::min(left + 1, low + window) - std::max(left, low);
        weights(i, t) = float(std::max(overlap, 0.0) / window);
      }
    }
  }
};

// Resamples kLanes rows across at once. They are transposed, so that each lane holds one row.
class Across {
 public:
  Across(Index size, Index length, int channels)
      : size_(size), length_(length), hop_(channels * kLanes) {
    const Resampler pixels(size / channels, length / channels);
    starts_.assign(round_up(length, kLanes), 0);
    weights_.setZero(pixels.weights.cols(), starts_.size());
    for (Index x = 0, i = 0; i < length; ++x) {
      for (int c = 0; c < channels; ++c, ++i) {
        starts_[i] = pixels.first[x] * hop_ + c * kLanes;
        for (Index t = 0; t < weights_.rows(); ++t) weights_(t, i) = pixels.weights(x, t);
      }
    }
  }

  // Writes the first `count` rows.
  void apply(const float* const* rows, Index count, Buffer<float>& scratch, float* out,
             Index stride) const {
    const Index size = size_, length = length_, taps = weights_.rows(), hop = hop_;
    float* columns = scratch.room(round_up(size, kLanes) * kLanes);
    for (Index x = 0; x < size; x += kLanes) {
      Floats block[kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) block[i] = load_within(rows[i], x, size);
      transpose(block);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) store(columns + (x + i) * kLanes, block[i]);
    }
    for (Index x = 0; x < length; x += kLanes) {
      const Index* starts = &starts_[x];
      Floats block[kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) block[i] = Floats{};
      for (Index t = 0; t < taps; ++t) {
        const float *weights = &weights_(t, x), *values = columns + t * hop;
#pragma GCC unroll 16
        for (int i = 0; i < kLanes; ++i) block[i] += weights[i] * load(values + starts[i]);
      }
      transpose(block);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        if (i < count) store_within(out + i * stride, x, length, block[i]);
      }
    }
  }

 private:
  Index size_, length_, hop_;
  std::vector<Index> starts_;
  Matrix<float> weights_;
};

// Resamples an image of `height` rows of `size` values. Each task makes its own rows_for(count),
// which gives it any of the last so many rows. They lie `stride` apart in memory, unless that is 0.
template <class Rows>
void resample(Index height, Index size, int channels, Out<float> out, const Workers& workers,
              Index stride, Rows rows_for) {
  require(height > 0 && size > 0 && out.size() > 0, "images must not be empty");
  require(channels > 0 && size % channels == 0 && out.cols() % channels == 0,
          "both images must have whole pixels");
  const Resampler down(height, out.rows());
  const Across across(size, out.cols(), channels);
  const Index taps = down.weights.cols();
  // Resampling across is the slow pass, so it is made where the rows are fewer.
  const auto shrink = [&](Index begin, Index end) {
    Matrix<float> wide(kLanes, round_up(size, kLanes));
    Buffer<float> scratch;
    std::vector<const float*> rows(taps);
    auto row = rows_for(taps);
    for (Index top = begin; top < end; top += kLanes) {
      const Index count = std::min<Index>(kLanes, end - top);
      const float* summed[kLanes];
      for (Index i = 0; i < kLanes; ++i) summed[i] = row_of(wide, std::min(i, count - 1));
      for (Index y = top; y < top + count; ++y) {
        for (Index t = 0; t < taps; ++t) rows[t] = row(down.first[y] + t);
        weighted_sum(rows, row_of(down.weights, y), size, row_of(wide, y - top),
                     stride * (taps - 1));
      }
      across.apply(summed, count, scratch, row_of(out, top), out.outerStride());
    }
  };
  const auto enlarge = [&](Index begin, Index end) {
    Matrix<float> ring(2 * kLanes, round_up(out.cols(), kLanes));
    Buffer<float> scratch;
    std::vector<const float*> rows(taps);
    auto row = rows_for(kLanes);
    const Index origin = down.first[begin];
    const auto narrow = [&](Index y) { return row_of(ring, (y - origin) % (2 * kLanes)); };
    for (Index y = begin, next = origin; y < end; ++y) {
      if (down.first[y] + taps > next) {
        const float* block[kLanes];
        for (Index i = 0; i < kLanes; ++i) block[i] = row(std::min(next + i, height - 1));
        across.apply(block, kLanes, scratch, narrow(next), ring.cols());
        next += kLanes;
      }
      for (Index t = 0; t < taps; ++t) rows[t] = narrow(down.first[y] + t);
      weighted_sum(rows, row_of(down.weights, y), out.cols(), row_of(out, y));
    }
  };
  const Index rows = round_up(4 * rows_per_task(out.cols()), 64);
  out.rows() > height ? parallel_blocks(workers, out.rows(), rows, enlarge)
                      : parallel_blocks(workers, out.rows(), rows, shrink);
}

void from_bytes(const std::uint8_t* __restrict bytes, Index size, float* __restrict out) {
  for (Index i = 0; i < size; ++i) out[i] = float(bytes[i]) / 255;
}

template <int out_channels, class Convert>
void convert_colours(const Image& rgb, Out<float> out, const Workers& workers, Convert convert) {
  require(rgb.channels == 3, "the image must have three channels");
  require(out.rows() == rgb.height() && out.cols() == rgb.width() * out_channels,
          "the output must have the size of the image");
  const Index width = rgb.width();
  parallel_blocks(workers, rgb.height(), rows_per_task(width), [&](Index begin, Index end) {
    for (Index y = begin; y < end; ++y) {
      const float* __restrict in = rgb.row(y);
      float* __restrict target = row_of(out, y);
      for (Index x = 0; x < width; ++x) {
        convert(in[3 * x], in[3 * x + 1], in[3 * x + 2], target + out_channels * x);
      }
    }
  });
}

}  // namespace

void resize(const Image& image, Out<float> out, const Workers& workers) {
  resample(image.height(), image.values.cols(), image.channels, out, workers,
           image.values.outerStride(),
           [&](Index) { return [&](Index y) { return image.row(y); }; });
}

void resize_bytes(In<std::uint8_t> values, int channels, Out<float> out, const Workers& workers) {
  const Index size = values.cols();
  if (out.rows() == values.rows() && out.cols() == size) {
    for (Index y = 0; y < out.rows(); ++y) from_bytes(row_of(values, y), size, row_of(out, y));
    return;
  }
  resample(values.rows(), size, channels, out, workers, 0, [&](Index taps) {
    return [&, taps, ring = Matrix<float>(taps, size), next = Index{}](Index y) mutable {
      float* row = row_of(ring, y % taps);
      if (y >= next) from_bytes(row_of(values, y), size, row), next = y + 1;
      return row;
    };
  });
}

void mix_channels(const Image& image, InVector<float> weights, Out<float> out,
                  const Workers& workers) {
  require(weights.size() == image.channels, "each channel needs one weight");
  require(out.rows() == image.height() && out.cols() == image.width(),
          "the output must have the size of the image");
  const Index width = image.width(), channels = image.channels;
  parallel_blocks(workers, image.height(), rows_per_task(width), [&](Index begin, Index end) {
    for (Index y = begin; y < end; ++y) {
      float* __restrict target = row_of(out, y);
      std::fill_n(target, width, 0.0f);
      for (Index c = 0; c < channels; ++c) {
        const float* __restrict in = image.row(y) + c, weight = weights[c];
        if (weight == 0) continue;  // Picking one of many channels then reads only that one.
        for (Index x = 0; x < width; ++x) target[x] += weight * in[x * channels];
      }
    }
  });
}

void to_grey(const Image& image, Out<float> out, const Workers& workers) {
  if (const int n = image.channels; n != 3) {
    return mix_channels(image, Vector<float>::Constant(n, 1 / float(n)), out, workers);
  }
  convert_colours<1>(image, out, workers, [](float r, float g, float b, float* grey) {
    *grey = g + 0.299f * (r - g) + 0.114f * (b - g);  // In this form, r = g = b stays exact.
  });
}

void to_hsv(const Image& rgb, Out<float> out, const Workers& workers) {
  convert_colours<3>(rgb, out, workers, [](float r, float g, float b, float* hsv) {
    const float value = std::max(r, std::max(g, b)), range = value - std::min(r, std::min(g, b));
    const float turn = value == r ? g - b : value == g ? b - r + 2 * range : r - g + 4 * range;
    const float hue = turn / (6 * range + 1e-30f);
    hsv[0] = hue < 0 ? hue + 1 : hue;
    hsv[1] = range / (value + 1e-30f);
    hsv[2] = value;
  });
}

Image colours_of(const Image& image, bool hsv, Matrix<float>& storage, const Workers& workers) {
  if (!hsv && (image.channels == 1 || image.channels == 3)) return image;
  if (image.channels == 3) {
    storage.resize(image.height(), 3 * image.width());
    to_hsv(image, storage, workers);
    return {storage, 3};
  }
  storage.resize(image.height(), image.width());
  to_grey(image, storage, workers);
  if (!hsv) return {storage, 1};
  Matrix<float> values = Matrix<float>::Zero(image.height(), 3 * image.width());
  for (Index i = 0; i < storage.size(); ++i) values(3 * i + 2) = storage(i);
  storage.swap(values);
  return {storage, 3};
}

}  // namespace akic
