// Sparse assignment of rows to the components of a vocabulary, a tile of rows at a time.
//
// Centres and Gaussians are the same here. With r = (x - mean_k) scale_k, a row's affinity for
// component k is bias_k - |r|^2. Its few best components share it by exp(sharpness affinity).
//
// Each step is one flat loop over all of a tile's pairs of a component and a row. A loop for each
// row would have a length that cannot be predicted, which costs as much as its arithmetic.
#pragma once

#include <span>

#include "vocabulary/shortlist.hpp"

namespace akic {

struct Vocabulary {
  Index dimension;
  // Rows are padded with zeros to whole vectors. Without `scales`, they are all 1.
  Matrix<float> means, scales;
  Vector<float> biases;
  float sharpness;
  // A row goes to its best so many components, with ties to the lowest number. With 0, it goes to
  // all whose affinity is within `reach` of its highest.
  Index neighbours;
  float reach;
  Shortlist shortlist;

  Index size() const { return means.rows(); }
};

// Where rows count, and how much. A null pointer means cell 0, or weight 1.
struct Pooling {
  const std::int32_t* cells = nullptr;
  const float* weights = nullptr;

  Pooling from(Index row) const {
    return {cells ? cells + row : nullptr, weights ? weights + row : nullptr};
  }
};

// One thread's tile of rows, and their assignment.
class Assignment {
 public:
  // Takes 1 to kTileRows rows. They are kept in the order of their cells, and otherwise as given.
  // Rows that need no padding may be used where they are, so they must outlive the assignment.
  void load(In<float> rows, const Pooling& pooling = {});
  void assign(const Vocabulary& vocabulary);

  Index rows() const { return n_rows_; }
  const float* row(Index r) const { return rows_ + r * stride_; }
  Index cell(Index r) const { return cells_[r]; }
  float weight(Index r) const { return weights_[r]; }

  // Ascending, each with its odds. A row's share in a component is that over the row's `mass`.
  std::span<const Pair> pairs() const { return {pairs_.data(), std::size_t(n_pairs_)}; }
  const float* odds() const { return values_.data(); }
  float mass(Index r) const { return mass_[r]; }

  // For each row, log sum exp(sharpness affinity), over the components that it went to.
  void scores(const Vocabulary& vocabulary, float* out) const;
  // For each row, the component with the largest share.
  void labels(std::int32_t* out) const;

 private:
  template <class Keep>
  void keep_pairs(Keep keep);
  void find_highest(const float* biases);
  void keep_best();
  void keep_within(float reach);
  void keep_nearest(Index neighbours);
  void find_odds(float sharpness);

  Index n_rows_ = 0, n_pairs_ = 0, stride_ = 0;
  const float* rows_ = nullptr;
  Buffer<float> x_, values_, by_row_;
  Buffer<Pair> pairs_;
  Shortlist::Scratch scratch_;
  std::vector<std::int32_t> places_;
  std::int32_t cells_[kTileRows];
  float weights_[kTileRows], highest_[kTileRows], mass_[kTileRows];
};

}  // namespace akic
