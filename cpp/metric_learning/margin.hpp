// The large-margin nearest-neighbour loss (Weinberger and Saul, 2009) in four geometries:
//
//   sum_ij d_ij + mu sum_ijl max(0, 1 + d_ij - d_il)
//
// over each point i, its targets j and its rivals l. With e = |u_a - u_b|^2, in which the last
// coordinate counts negatively in the hyperbolic case, a distance is
//
//   squared  e        flat  sqrt e        elliptic  2 k asin(sqrt e / 2)
//   hyperbolic  2 k asinh(sqrt e / 2)
//
// For curved geometries the points lie on the unit sphere or hyperboloid. Written with the chord e,
// distances keep their digits between close points, which acos and acosh do not.
#pragma once

#include "support/parallel.hpp"

namespace akic {

enum class Geometry { kSquared, kFlat, kElliptic, kHyperbolic };

// Rows of `targets` and `rivals` list point numbers, padded with -1. Returns the loss, and writes
// its derivative with respect to each point.
double margin_loss(In<double> points, In<std::int32_t> targets, In<std::int32_t> rivals,
                   Geometry geometry, double k, double mu, Out<double> gradient,
                   const Workers& workers);

}  // namespace akic
