#include "copies/gists.hpp"

#include "copies/phases.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr int kViews = 2 * kGistCrops, kOfKind = kGistTerms / 4, kVectors = kRegisters / 16;
constexpr int kBlock = kVectors * kLanes;

using Gist = Eigen::Array<float, kGistSide, kGistSide, Eigen::RowMajor>;

// How far each crop moves the top and the bottom, and the left and the right.
constexpr float kCrops[kGistCrops][2][2] = {
    {{0, 0}, {0, 0}},        {{0.07f, -0.07f}, {0.07f, -0.07f}},
    {{0.1f, 0}, {0.1f, 0}},  {{0.1f, 0}, {0, -0.1f}},
    {{0, -0.1f}, {0.1f, 0}}, {{0, -0.1f}, {0, -0.1f}}};
constexpr float kSoftening = 0.7f;  // A power, of the terms and of the weights that whiten them.

// For each crop along an axis, rows of windowed cosines. Only the first of them sees a constant.
Thumbnail cosines(int axis) {
  using Line = Profile<kThumbnailSide>;
  const Line window = taper<kThumbnailSide>(0.2);
  Thumbnail out;
  for (int order = 0; order < kGistSide; ++order) {
    Line wave =
        (std::numbers::pi_v<float> * float(order) * centres<kThumbnailSide>()).cos() * window;
    wave = order ? Line(wave - wave.sum() / window.sum() * window) : Line(wave / std::sqrt(2.0f));
    for (int crop = 0; crop < kGistCrops; ++crop) {
      const Stretch<kThumbnailSide> stretch(Move(kCrops[crop][axis][0], kCrops[crop][axis][1]));
      out.row(crop * kGistSide + order) =
          wave.matrix().transpose().lazyProduct(stretch.down(Thumbnail::Identity()));
    }
  }
  return out;
}

// The place of the t-th term when those of a kind lie together: even, odd across, odd down, both.
constexpr int term(int t, bool transposed) {
  const int kind = t / kOfKind, down = t % kOfKind / 4 * 2 + kind / 2,
            across = t % 4 * 2 + kind % 2;
  return transposed ? across * kGistSide + down : down * kGistSide + across;
}

// `views` has each term of the first image's views, and `block` each term of kBlock second ones.
void block_likenesses(const float* views, const float* block, Floats (&best)[kVectors]) {
  Floats sums[4][kViews * kVectors];
  for (auto& kind : sums) {
    Floats totals[kViews * kVectors] = {};
    for (int t = 0; t < kOfKind; ++t, views += kViews, block += kBlock) {
#pragma GCC unroll 24
      for (int i = 0; i < kViews * kVectors; ++i) {
        totals[i] += views[i / kVectors] * load(block + i % kVectors * kLanes);
      }
    }
#pragma GCC unroll 24
    for (int i = 0; i < kViews * kVectors; ++i) kind[i] = totals[i];
  }
  for (Floats& own : best) own = splat(-1.0f);
#pragma GCC unroll 24
  for (int i = 0; i < kViews * kVectors; ++i) {
    const Floats even = sums[0][i], across = sums[1][i], down = sums[2][i], both = sums[3][i];
    const Floats most = even + max(abs(down + both) + across, abs(down - both) - across);
    best[i % kVectors] = max(best[i % kVectors], most);
  }
}

}  // namespace

Matrix<float> gists(In<std::uint8_t> thumbnails) {
  static_assert(kGistCrops * kGistSide == kThumbnailSide);
  require(thumbnails.cols() == Thumbnail::SizeAtCompileTime, "each row must be a thumbnail");
  static const Separable<kThumbnailSide> transform{cosines(0), cosines(1).transpose()};
  static const Gist weights = Gist::NullaryExpr([](Index y, Index x) {
    const float radius = std::hypot(float(y), float(x));
    return radius <= kGistSide ? std::pow(radius, kSoftening) : 0.0f;
  });
  Matrix<float> out(thumbnails.rows(), kGistCrops * kGistTerms);
  for (Index i = 0; i < out.rows(); ++i) {
    const Thumbnail all = transform(posed(row_of(thumbnails, i), 0));
    for (int crop = 0; crop < kGistCrops; ++crop) {
      const Gist terms =
          all.block<kGistSide, kGistSide>(crop * kGistSide, crop * kGistSide).array() * weights;
      const Gist soft = terms * ((kSoftening - 1) * (terms.abs() + 1e-20f).log()).exp();
      Gist::Map(&out(i, crop * kGistTerms)) = soft / (soft.matrix().norm() + 1e-6f);
    }
  }
  return out;
}

void likenesses(In<float> first, In<float> second, Out<float> out) {
  require(first.cols() == kGistCrops * kGistTerms && second.cols() == first.cols() &&
              out.rows() == first.rows() && out.cols() == second.rows(),
          "each image needs its gists, and each pair an entry");
  const Index count = second.rows();
  Matrix<float> blocks = Matrix<float>::Zero(blocks_of(count, kBlock), kGistTerms * kBlock);
  for (Index j = 0; j < count; ++j) {
    for (int t = 0; t < kGistTerms; ++t) {
      blocks(j / kBlock, t * kBlock + j % kBlock) = second(j, term(t, false));
    }
  }
  for (Index i = 0; i < first.rows(); ++i) {
    float views[kGistTerms][kViews];
    for (int t = 0; t < kGistTerms; ++t) {
      for (int v = 0; v < kViews; ++v) views[t][v] = first(i, v / 2 * kGistTerms + term(t, v % 2));
    }
    for (Index b = 0; b < blocks.rows(); ++b) {
      Floats best[kVectors];
      block_likenesses(views[0], row_of(blocks, b), best);
      for (int v = 0; v < kVectors; ++v) {
        if (const Index at = b * kBlock + v * kLanes; at < count) {
          store_within(row_of(out, i), at, count, best[v]);
        }
      }
    }
  }
}

int best_pose(const float* first, const float* second) {
  Eigen::Array<float, 8, 1> fits = Eigen::Array<float, 8, 1>::Constant(-INFINITY);
  for (int pair = 1 - kGistCrops; pair < kGistCrops; ++pair) {
    const Eigen::Map<const Gist> a(first + std::max(pair, 0) * kGistTerms);
    const Eigen::Map<const Gist> b(second + std::max(-pair, 0) * kGistTerms);
    for (const int turn : {0, 4}) {
      const Gist products = turn ? Gist(a.transpose() * b) : Gist(a * b);
      Octet rows[2] = {};
      for (int y = 0; y < kGistSide; ++y) rows[y % 2] += load<Octet>(&products(y, 0));
      for (int flips = 0; flips < 4; ++flips) {
        const Octet all = flips & 2 ? rows[0] - rows[1] : rows[0] + rows[1];
        const float fit = sum(flips & 1 ? all * Octet{1, -1, 1, -1, 1, -1, 1, -1} : all);
        fits[turn + flips] = std::max(fits[turn + flips], fit);
      }
    }
  }
  return int(std::max_element(fits.begin(), fits.end()) - fits.begin());
}

}  // namespace akic
