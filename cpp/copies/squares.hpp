// Small square pictures. Every filter acts on rows and columns apart, so it is a matrix product.
#pragma once

#include <numbers>

#include "support/matrix.hpp"
#include "support/simd.hpp"

namespace akic {

template <int n>
using Square = Eigen::Matrix<float, n, n, Eigen::RowMajor>;
template <int n>
using Profile = Eigen::Array<float, n, 1>;

// At this size, Eigen would spend most of its time on packing the factors.
template <int n>
[[gnu::noinline]] Square<n> product(const Square<n>& a, const Square<n>& b) {
  using V = std::conditional_t<n % simd::kLanes == 0, simd::Floats, simd::Octet>;
  constexpr int lanes = sizeof(V) / 4, tall = simd::kRegisters / 4;
  static_assert(n % tall == 0 && n % (3 * lanes) == 0);
  Square<n> out;
  for (int i = 0; i < n; i += tall) {
    for (int j = 0; j < n; j += 3 * lanes) {
      V totals[tall][3] = {};
      for (int k = 0; k < n; ++k) {
#pragma GCC unroll 24
        for (int t = 0; t < 3 * tall; ++t) {
          totals[t / 3][t % 3] += a(i + t / 3, k) * simd::load<V>(&b(k, j + t % 3 * lanes));
        }
      }
#pragma GCC unroll 24
      for (int t = 0; t < 3 * tall; ++t) {
        simd::store(&out(i + t / 3, j + t % 3 * lanes), totals[t / 3][t % 3]);
      }
    }
  }
  return out;
}

// A matrix for the columns and one for the rows, by default the same.
template <int n>
struct Separable {
  Square<n> matrix, transposed = matrix.transpose();

  Square<n> operator()(const Square<n>& picture) const {
    return product<n>(product<n>(matrix, picture), transposed);
  }
};

// A Gaussian, whose weights add up to 1 within the picture.
template <int n>
Separable<n> blur(double sigma) {
  Square<n> weights;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      const double weight = std::exp(-0.5 * (i - j) * (i - j) / (sigma * sigma));
      weights(i, j) = weight < 1e-6 ? 0 : float(weight);  // Denormal numbers would be slow.
    }
    weights.row(i) /= weights.row(i).sum();
  }
  return {weights};
}

// A Tukey window, which falls to 0 over a `share` of the length at each end.
template <int n>
Profile<n> taper(double share) {
  return Profile<n>::NullaryExpr([&](Index i) {
    const double inwards = std::min(double(std::min(i, n - 1 - i) + 1) / (share * n), 1.0);
    return float(std::pow(std::sin(std::numbers::pi / 2 * inwards), 2));
  });
}

template <int n>
Square<n> outer(const Profile<n>& down, const Profile<n>& across) {
  Square<n> out;
  for (int i = 0; i < n; ++i) out.row(i) = down[i] * across.matrix().transpose();
  return out;
}

using Move = Eigen::Vector2f;  // Of a line's two ends, as shares of its length.

template <int n>
Profile<n> centres() {
  return Profile<n>::NullaryExpr([](Index i) { return (float(i) + 0.5f) / n; });
}

// The interpolation that makes a move: entry i is low[i] of entry first[i] and high[i] of the next.
template <int n>
struct Stretch {
  Eigen::Array<int, n, 1> first;
  Profile<n> low, high, inside;

  explicit Stretch(const Move& move) {
    const Profile<n> sources = (move[0] + centres<n>() * (1 + move[1] - move[0])) * n - 0.5f;
    inside = (sources > -0.5f && sources < n - 0.5f).template cast<float>();
    first = sources.max(0.0f).min(n - 2.0f).template cast<int>();
    high = sources.max(0.0f).min(n - 1.0f) - first.template cast<float>(), low = 1 - high;
  }

  Square<n> down(const Square<n>& picture) const {
    Square<n> out;
    for (int i = 0; i < n; ++i) {
      out.row(i) = low[i] * picture.row(first[i]) + high[i] * picture.row(first[i] + 1);
    }
    return out;
  }
};

// Removes what is coarser than `sigma`, and evens out the contrast, so that no edge dominates.
template <int n>
class Detail {
 public:
  Detail(double sigma, double surround) : near_(blur<n>(sigma)), far_(blur<n>(surround)) {}

  Square<n> operator()(const Square<n>& picture) const {
    const Square<n> fine = picture - near_(picture), energy = far_(fine.cwiseAbs2());
    return fine.array() * (energy.array() + (0.1f * energy.mean() + 0.05f)).rsqrt();
  }

 private:
  Separable<n> near_, far_;
};

}  // namespace akic
