// An 8-bit first pass that finds, for each row, the few components worth scoring exactly.
//
// Nearest centres and mixture posteriors both look for the largest of K scores f . w_k + b_k. A
// component is dropped only if its upper bound is below what the others are sure to reach.
//
// After PCA, many columns hardly vary. Where only the best is wanted, a sketch lumps those into
// their norm, which can only raise a product, and the bar is the exact score of its first choice.
#pragma once

#include <optional>

#include "vocabulary/rough_scores.hpp"

namespace akic {

inline constexpr Index kTileRows = 512;  // The most rows that are assigned at once.

// A component and a row of the tile, as component * kTileRows + row.
using Pair = std::uint32_t;
constexpr Index component_of(Pair pair) { return pair / Pair(kTileRows); }
constexpr Index row_in(Pair pair) { return pair % Pair(kTileRows); }

class Shortlist {
 public:
  // Rows and pairs are worked on in blocks that divide this, so buffers have as many to spare.
  static constexpr Index kBlock = 64;

  struct Wanted {
    Index best = 1;           // The highest so many scores,
    float gap = 0;            // and all that are within this of them.
    float deviations = 3.5f;  // The margin on each score.
  };

  struct Scratch {
    RoughScores::Scratch rough;
    Buffer<std::uint64_t> bits;
    Buffer<Pair> words;
  };

  // `coefficients` has a row for each of K components and a column for each feature.
  Shortlist(const RoughScores::Features& features, const Matrix<float>& coefficients,
            const Vector<float>& offsets, const Wanted& wanted);

  // Lists the pairs that may be wanted, ascending, and returns their number. A row that is not
  // finite gets every component. The `count` rows are padded to whole vectors and a whole block.
  Index find(const float* rows, Index count, Scratch& scratch, Buffer<Pair>& pairs) const;

 private:
  void find_bars(const float* rows, RoughScores::Scratch& scratch, float* bars) const;
  void mark(const float* rows, Index count, Scratch& scratch, std::uint64_t* bits) const;

  Index count_, stride_;
  Wanted wanted_;
  std::optional<RoughScores> rough_, sketch_;
  // With a sketch, the exact scores' terms. Rows are padded to whole vectors.
  Matrix<float> origin_, coefficients_;
  Vector<float> offsets_;
};

}  // namespace akic
