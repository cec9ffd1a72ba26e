// NumPy arrays as the core's views. An array of another type or layout is refused, never copied.
#pragma once

#include <pybind11/numpy.h>

#include <optional>

#include "support/matrix.hpp"

template <class Plain, class Stride>
struct pybind11::detail::type_caster<Eigen::Ref<Plain, 0, Stride>> {
  using View = Eigen::Ref<Plain, 0, Stride>;
  using Scalar = typename Plain::Scalar;
  static constexpr auto name = const_name("numpy.ndarray");
  static constexpr int kDimensions = Plain::IsVectorAtCompileTime ? 1 : 2;

  bool load(handle source, bool) {
    if (!array_t<Scalar, 0>::check_(source)) return false;
    const auto values = reinterpret_borrow<array>(source);
    if (values.ndim() != kDimensions || !(std::is_const_v<Plain> || values.writeable()))
      return false;
    constexpr ssize_t item = sizeof(Scalar);
    const ssize_t rows = values.shape(0), last = values.shape(kDimensions - 1);
    const bool filled = values.size() > 0;
    if (filled && last > 1 && values.strides(kDimensions - 1) != item) return false;
    auto* data = static_cast<Scalar*>(const_cast<void*>(values.data()));
    if constexpr (kDimensions == 1) {
      Eigen::Map<Plain> map(data, rows);
      view_.emplace(map);
    } else {
      const ssize_t stride = filled && rows > 1 ? values.strides(0) : last * item;
      if (stride < last * item || stride % item != 0) return false;
      Eigen::Map<Plain, 0, Stride> map(data, rows, last, Stride(stride / item));
      view_.emplace(map);
    }
    return true;
  }

  template <class>
  using cast_op_type = View&;
  operator View&() { return *view_; }

 private:
  std::optional<View> view_;
};

// Results whose size only the core knows.
template <>
struct pybind11::detail::type_caster<akic::Matrix<float>> {
  static constexpr auto name = const_name("numpy.ndarray");

  static handle cast(const akic::Matrix<float>& matrix, return_value_policy, handle) {
    return array_t<float>({matrix.rows(), matrix.cols()}, matrix.data()).release();
  }
};
