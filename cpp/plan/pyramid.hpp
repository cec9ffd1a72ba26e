// An image in each mix of its bands and at each size that some channel asks for, each made once.
#pragma once

#include <list>
#include <mutex>

#include "features/image.hpp"

namespace akic {

// How a channel sees the bands: as their weighted sum or, without weights, all or in grey.
struct View {
  std::vector<float> mix;
  bool colour;
};

// Threads may share one. It does not own the image.
class Pyramid {
 public:
  explicit Pyramid(const Image& image) : image_(image) {}

  int channels(const View& view) const {
    return view.colour && view.mix.empty() ? image_.channels : 1;
  }
  static Index zoomed(Index side, double zoom) {
    return std::max<Index>(1, Index(std::nearbyint(double(side) * zoom)));
  }
  Index height(double zoom) const { return zoomed(image_.height(), zoom); }
  Index width(double zoom) const { return zoomed(image_.width(), zoom); }

  Image level(const View& view, double zoom);

 private:
  struct Level {
    std::vector<float> mix;
    int channels;
    Matrix<float> values;
  };

  const Image image_;
  std::list<Level> levels_;
  std::recursive_mutex lock_;
};

}  // namespace akic
