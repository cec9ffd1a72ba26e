// Sums over an assignment: all that k-means, EM and the encodings need of the rows.
#pragma once

#include "support/parallel.hpp"
#include "vocabulary/assignment.hpp"

namespace akic {

// With q a row's weight times its share in component k, and r its residual from it, slot
// (cell * K + k) holds sum q and, up to `order`, sum q r and sum q r^2. Sums of residuals stay
// accurate in float, unlike those of the rows themselves.
//
// As a table, each slot is a row [sum q, sum q r, sum q r^2].
class Moments {
 public:
  void reset(Index slots, Index dimension, int order);
  void add(const Vocabulary& vocabulary, const Assignment& assignment);
  void add_to(Out<double> table) const;
  void read(In<double> table, int order);

  Index slots() const { return slots_; }
  double mass(Index slot) const { return mass_.data()[slot]; }
  // One power after the other, each padded with zeros to whole vectors. Junk where the mass is 0.
  const float* powers(Index slot) const { return values_.data() + slot * order_ * size_; }
  // Sets a slot's mass, and returns its `powers` to be written.
  float* fill(Index slot, double mass) {
    mass_.data()[slot] = mass;
    return values_.data() + slot * order_ * size_;
  }

 private:
  template <int order, int vectors>
  void add_runs(const Vocabulary& vocabulary, const Assignment& assignment, Index n_runs, Index d);

  Index slots_ = 0, dimension_ = 0, size_ = 0;
  int order_ = 0;
  Buffer<double> mass_;
  Buffer<float> values_, weights_;
  Buffer<std::uint32_t> ends_;  // Of each run of pairs that add to the same slot, counted from 1.
};

// Fills the table of `Moments` for all rows, whose width says the order. `cells` and `weights` may
// be empty, as in `Pooling`. Unless they are empty too, which they must be if there are cells,
// `labels` and `scores` get those of `Assignment`. Returns the sum of the rows' scores.
double sum_moments(const Vocabulary& vocabulary, In<float> rows, InVector<std::int32_t> cells,
                   InVector<float> weights, Out<double> table, OutVector<std::int32_t> labels,
                   OutVector<float> scores, const Workers& workers);

// Each row's score and label and, unless `shares` is empty, its share in each component.
void assign_rows(const Vocabulary& vocabulary, In<float> rows, OutVector<float> scores,
                 OutVector<std::int32_t> labels, Out<float> shares, const Workers& workers);

// Fills each row of `out` with the numbers of the components that the row goes to, ascending.
void list_neighbours(const Vocabulary& vocabulary, In<float> rows, Out<std::int32_t> out,
                     const Workers& workers);

}  // namespace akic
