// Laying one thumbnail over another, through a flip, a turn and a slight crop, to compare them.
#pragma once

#include "support/matrix.hpp"

namespace akic {

// For rows 0 and 1, 2 and 3 and so on, how well the fine detail agrees once they are aligned.
// Copies reach nearly 1, and unrelated images about 0.
void agreements(In<std::uint8_t> thumbnails, In<float> gists, OutVector<float> out);

}  // namespace akic
