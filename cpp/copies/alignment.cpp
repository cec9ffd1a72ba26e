#include "copies/alignment.hpp"

#include <Eigen/LU>

#include "copies/gists.hpp"
#include "copies/phases.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr int kSide = kThumbnailSide, kCoarse = kSide / 2;
constexpr int kMostSteps = 8, kSteps = 2 * kMostSteps + 1, kRefinements = 3;
constexpr float kStep = 0.02f;     // Of the coarse search, as a share of the side.
constexpr float kHopeless = 0.4f;  // Coarse correlation. Copies have more.
constexpr int kLeastCycles = 2,
              kMostCycles = 16;  // Above is what resampling and compression change.

using Coarse = Square<kCoarse>;

// `transposed` is the picture's transpose.
template <int n>
Square<n> stretched(const Square<n>& transposed, const Stretch<n>& rows,
                    const Stretch<n>& columns) {
  return rows.down(columns.down(transposed).transpose());
}

// Every stretch of one axis, for pictures of half the size.
class Search {
 public:
  Search() {
    for (int m = 0; m < kSteps * kSteps; ++m) {
      Stretch<kCoarse> own(move(m));
      const Profile<kCoarse> window = own.inside * taper<kCoarse>(0.15);
      own.low *= window, own.high *= window;
      // Interpolation smooths, and part of a line is lost; neither should decide.
      const float factor = std::pow((own.low.square() + own.high.square()).sum(), -0.25f);
      own.low *= factor, own.high *= factor;
      stretches_.push_back(own);
    }
    for (int first = 0; first < kSteps * kSteps; first += kLanes) {
      Matrix<float> weights = Matrix<float>::Zero(kCoarse * kCoarse, kLanes);
      for (int lane = 0; lane < std::min(kLanes, kSteps * kSteps - first); ++lane) {
        const Stretch<kCoarse>& own = stretches_[first + lane];
        for (int i = 0; i < kCoarse; ++i) {
          weights(i * kCoarse + own.first[i], lane) = own.low[i];
          weights(i * kCoarse + own.first[i] + 1, lane) = own.high[i];
        }
      }
      for (int place = 0; place < weights.rows(); ++place) {
        if (!weights.row(place).any()) continue;
        places_.push_back(place), weights_.push_back(load(row_of(weights, place)));
      }
      places_.resize(round_up(std::ssize(places_), kChains)), weights_.resize(places_.size());
      ends_.push_back(std::ssize(places_));
    }
  }

  static Move move(int m) { return kStep * Move(m % kSteps - kMostSteps, m / kSteps - kMostSteps); }
  const Stretch<kCoarse>& operator[](int m) const { return stretches_[m]; }

  // `products` has those of each line of one picture with each line of the one to be stretched.
  int best(const Coarse& products) const {
    float scores[round_up(kSteps * kSteps, kLanes)], *score = scores;
    Index i = 0;
    for (const Index end : ends_) {
      Floats totals[kChains] = {};
      for (; i < end; i += kChains) {
#pragma GCC unroll 4
        for (int c = 0; c < kChains; ++c) totals[c] += products(places_[i + c]) * weights_[i + c];
      }
      store(std::exchange(score, score + kLanes), totals[0] + totals[1] + totals[2] + totals[3]);
    }
    return int(std::max_element(scores, scores + kSteps * kSteps) - scores);
  }

 private:
  static constexpr int kChains = 4;

  std::vector<Stretch<kCoarse>> stretches_;
  // A stretch to a lane, and only the products that some stretch of a vector weighs.
  std::vector<Floats> weights_;
  std::vector<int> places_;
  std::vector<Index> ends_;
};

Coarse coarse_detail(const Thumbnail& picture) {
  static const Detail<kCoarse> detail(2, 3);
  Coarse half;
  for (int y = 0; y < kCoarse; ++y) {
    const float *upper = &picture(2 * y, 0), *lower = upper + kSide;
    for (int x = 0; x < kCoarse; ++x) {
      half(y, x) = 0.25f * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]);
    }
  }
  return detail(half);
}

// Tries every stretch of each axis in turn. Returns the correlation at the best two.
float search_moves(const Thumbnail& first, const Thumbnail& second, Move& down, Move& across) {
  static const Search search;
  static const Coarse smoothing = blur<kCoarse>(2.1).matrix;
  static const Coarse window = outer<kCoarse>(taper<kCoarse>(0.15), taper<kCoarse>(0.15));
  const Coarse a = coarse_detail(first), b = coarse_detail(second);
  const Coarse a_turned = a.transpose(), b_turned = b.transpose();
  int x = 0, y = 0;
  for (int pass = 0; pass < 2; ++pass) {
    // Until the rows are aligned, they are blurred.
    const Coarse rows = pass ? search[y].down(a) : product<kCoarse>(smoothing, a);
    if (std::exchange(x, search.best(product<kCoarse>(b_turned, rows))) == x && pass) break;
    y = search.best(product<kCoarse>(b, search[x].down(a_turned)));
  }
  down = Search::move(y), across = Search::move(x);
  const Coarse one = stretched(a_turned, search[y], search[x]), other = b.cwiseProduct(window);
  return one.cwiseProduct(other).sum() / ((one.norm() + 1e-6f) * (other.norm() + 1e-6f));
}

Thumbnail slopes_down(const Thumbnail& picture) {
  Thumbnail out;
  for (int y = 0; y < kSide; ++y) {
    const int above = std::max(y - 1, 0), below = std::min(y + 1, kSide - 1);
    out.row(y) = (picture.row(below) - picture.row(above)) * (1 / float(below - above));
  }
  return out;
}

// From each line's sum of squared slopes, and of slopes times errors.
Move gauss_newton_step(const Profile<kSide>& squares, const Profile<kSide>& pulls) {
  const Profile<kSide> end = centres<kSide>(), start = 1 - end;
  const float both = (start * end * squares).sum();
  const Eigen::Matrix2f hessian{{(start * start * squares).sum() + 1, both},
                                {both, (end * end * squares).sum() + 1}};
  const Move step = hessian.inverse() * Move((start * pulls).sum(), (end * pulls).sum());
  return (0.8f * step).cwiseMax(-1).cwiseMin(1) / kSide;
}

// Lucas and Kanade (1981). `first` is transposed.
void refine(const Thumbnail& first, const Thumbnail& second, Move& down, Move& across) {
  static const Detail<kSide> detail(2, 5);
  const Thumbnail a = detail(first), b = detail(second);
  const Thumbnail dy = slopes_down(b), dx = slopes_down(b.transpose()).transpose();
  for (int i = 0; i < kRefinements; ++i) {
    const Stretch<kSide> rows(down), columns(across);
    const Thumbnail moved = stretched(a, rows, columns);
    Profile<kSide> squares_y, pulls_y, squares_x = Profile<kSide>::Zero(), pulls_x = squares_x;
    for (int y = 0; y < kSide; ++y) {
      const auto line = [y](const Thumbnail& picture) {
        return Profile<kSide>::Map(&picture(y, 0));
      };
      const Profile<kSide> inside = rows.inside[y] * columns.inside;
      const Profile<kSide> errors = (line(b) - line(moved)) * inside;
      squares_y[y] = (line(dy).square() * inside).sum(), pulls_y[y] = (line(dy) * errors).sum();
      squares_x += line(dx).square() * inside, pulls_x += line(dx) * errors;
    }
    down += gauss_newton_step(squares_y, pulls_y), across += gauss_newton_step(squares_x, pulls_x);
  }
}

// A window that is 0 where a stretch has no pixels, with soft edges.
Profile<kSide> overlap(const Stretch<kSide>& stretch) {
  static const Thumbnail smoothing = blur<kSide>(1.5).matrix;
  static const Profile<kSide> edges = taper<kSide>(0.1);
  return smoothing.lazyProduct(Profile<kSide>(stretch.inside * edges).matrix()).array().square();
}

float agreement(const Thumbnail& first, const Thumbnail& second) {
  static const Phases band(kLeastCycles, kMostCycles);
  Move down, across;
  if (!(search_moves(first, second, down, across) > kHopeless)) return 0;
  const Thumbnail turned = first.transpose();
  refine(turned, second, down, across);
  const Stretch<kSide> rows(down), columns(across);
  const Thumbnail window = outer<kSide>(overlap(rows), overlap(columns));
  return band(stretched(turned, rows, columns), window).dot(band(second, window));
}

}  // namespace

void agreements(In<std::uint8_t> thumbnails, In<float> gists, OutVector<float> out) {
  require(thumbnails.cols() == kSide * kSide && gists.cols() == kGistCrops * kGistTerms &&
              thumbnails.rows() == 2 * out.size() && gists.rows() == 2 * out.size(),
          "each pair needs two thumbnails, their gists and an entry");
  for (Index i = 0, j = 1; j < gists.rows(); i += 2, j += 2) {
    const int pose = best_pose(row_of(gists, i), row_of(gists, j));
    out[i / 2] = agreement(posed(row_of(thumbnails, i), pose), posed(row_of(thumbnails, j), 0));
  }
}

}  // namespace akic
