#include "bindings/binding.hpp"
#include "copies/alignment.hpp"
#include "copies/gists.hpp"
#include "copies/phases.hpp"

namespace akic {

void register_copies(py::module_& m) {
  define(m, "thumbnail", thumbnail, "values", "channels", "factor", "bottom", "right", "out");
  define(m, "phases", phases, "thumbnails", "pose", "least", "most");
  define(m, "gists", gists, "thumbnails");
  define(m, "likenesses", likenesses, "first", "second", "out");
  define(m, "agreements", agreements, "thumbnails", "gists", "out");
}

}  // namespace akic
