// Vectors as wide as the instruction set that this file is compiled for.
//
// Kernels use the compiler's vector types with ordinary operators. The few operations that have
// no operator are here, and in "simd_integers.hpp": the only files with intrinsics.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "akic supports x86-64 and 64-bit Arm"
#endif

namespace akic::simd {

#if defined(__AVX512BW__)
inline constexpr int kBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kBytes = 32;
#else
inline constexpr int kBytes = 16;
#endif
inline constexpr int kLanes = kBytes / 4;
#if defined(__AVX512BW__) || defined(__aarch64__)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

using Floats = float __attribute__((vector_size(kBytes)));
using Ints = std::int32_t __attribute__((vector_size(kBytes)));
using UnsignedInts = std::uint32_t __attribute__((vector_size(kBytes)));
using Shorts = std::int16_t __attribute__((vector_size(kBytes)));
using UnsignedShorts = std::uint16_t __attribute__((vector_size(kBytes)));
using Words = std::uint64_t __attribute__((vector_size(kBytes)));
// Fixed widths: one colour pixel, and the eight orientations of one pixel.
using Quad = float __attribute__((vector_size(16)));
using Octet = float __attribute__((vector_size(32)));

template <class V = Floats>
inline V load(const void* source) {
  V v;
  std::memcpy(&v, source, sizeof v);
  return v;
}

template <class V>
inline void store(void* target, V v) {
  std::memcpy(target, &v, sizeof v);
}

template <class V = Floats, class T>
inline V splat(T value) {
  return value - V{};  // Unlike value + 0, this keeps -0 and so compiles to a bare broadcast.
}

inline Floats lane_numbers() {
  Floats v{};
  for (int i = 0; i < kLanes; ++i) v[i] = float(i);
  return v;
}

// Reads `count` values, from none to a whole vector, and fills the rest with zeros.
inline Floats load_first(const float* source, std::ptrdiff_t count) {
#if defined(__AVX512BW__)
  return _mm512_maskz_loadu_ps(__mmask16((1u << count) - 1), source);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(source, __m256i(Ints{0, 1, 2, 3, 4, 5, 6, 7} < int(count)));
#else
  const auto at = [&](int i) { return i < count ? source[i] : 0; };
  return Floats{at(0), at(1), at(2), at(3)};
#endif
}

// Reads the values from `at` on of a row of `size`, with zeros past its end.
inline Floats load_within(const float* row, std::ptrdiff_t at, std::ptrdiff_t size) {
  return at + kLanes <= size ? load(row + at) : load_first(row + at, at < size ? size - at : 0);
}

// Writes as much of a vector as fits from `at` on in a row of `size`.
inline void store_within(float* row, std::ptrdiff_t at, std::ptrdiff_t size, Floats v) {
  if (at + kLanes <= size) return store(row + at, v);
#if defined(__AVX512BW__)
  _mm512_mask_storeu_ps(row + at, __mmask16((1u << (size - at)) - 1), v);
#else
  for (int i = 0; i < kLanes - 1; ++i) {
    if (at + i < size) row[at + i] = v[i];
  }
#endif
}

template <class V>
struct Halves {
  using Half = std::conditional_t<sizeof(V) == 64, Octet, Quad>;
  Half low, high;
};

#if defined(__aarch64__)
inline Quad max(Quad a, Quad b) { return vmaxq_f32(a, b); }
inline Quad min(Quad a, Quad b) { return vminq_f32(a, b); }
inline Quad sqrt(Quad v) { return vsqrtq_f32(v); }
#else
inline Quad max(Quad a, Quad b) { return _mm_max_ps(a, b); }
inline Quad min(Quad a, Quad b) { return _mm_min_ps(a, b); }
inline Quad sqrt(Quad v) { return _mm_sqrt_ps(v); }
#endif

#if defined(__AVX2__)
inline Octet max(Octet a, Octet b) { return _mm256_max_ps(a, b); }
inline Octet min(Octet a, Octet b) { return _mm256_min_ps(a, b); }
inline Octet sqrt(Octet v) { return _mm256_sqrt_ps(v); }
#else
template <class Operation>
inline Octet by_halves(Octet a, Octet b, Operation operation) {
  const auto x = load<Halves<Octet>>(&a), y = load<Halves<Octet>>(&b);
  const Halves<Octet> result{operation(x.low, y.low), operation(x.high, y.high)};
  return load<Octet>(&result);
}
inline Octet max(Octet a, Octet b) {
  return by_halves(a, b, [](Quad x, Quad y) { return max(x, y); });
}
inline Octet min(Octet a, Octet b) {
  return by_halves(a, b, [](Quad x, Quad y) { return min(x, y); });
}
inline Octet sqrt(Octet v) {
  return by_halves(v, v, [](Quad x, Quad) { return sqrt(x); });
}
#endif

#if defined(__AVX512BW__)
inline Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
inline Floats sqrt(Floats v) { return _mm512_sqrt_ps(v); }
#endif

template <class V>
inline V abs(V v) {
  using Bits = decltype(v < v);
  return V(Bits(v) & 0x7fffffff);
}

inline Floats with_sign_of(Floats magnitude, Floats sign) {
  return Floats(Ints(magnitude) | (Ints(sign) & INT32_MIN));
}

template <class V, class Operation>
inline float reduce(V v, Operation operation) {
  if constexpr (sizeof(V) > sizeof(Quad)) {
    const auto halves = load<Halves<V>>(&v);
    return reduce(operation(halves.low, halves.high), operation);
  } else {
    const Quad pairs = operation(v, Quad{v[2], v[3], v[2], v[3]});
    return operation(pairs, Quad{pairs[1], pairs[1], pairs[3], pairs[3]})[0];
  }
}

template <class V>
inline float sum(V v) {
  return reduce(v, [](auto a, auto b) { return a + b; });
}

// Swaps the lanes of `a` whose number has this bit with the lanes of `b` whose number lacks it.
template <int bit, int... lane>
inline void exchange(Floats& a, Floats& b, std::integer_sequence<int, lane...>) {
  const Floats low = __builtin_shufflevector(a, b, (lane & bit ? kLanes + lane - bit : lane)...);
  b = __builtin_shufflevector(a, b, (lane & bit ? kLanes + lane : lane + bit)...);
  a = low;
}

// Within each four lanes, `a` gets the first two of both vectors in turn, and `b` the last two.
template <int... lane>
inline void interleave(Floats& a, Floats& b, std::integer_sequence<int, lane...>) {
  const Floats low =
      __builtin_shufflevector(a, b, (lane % 2 * kLanes + lane / 4 * 4 + lane % 4 / 2)...);
  b = __builtin_shufflevector(a, b, (lane % 2 * kLanes + lane / 4 * 4 + lane % 4 / 2 + 2)...);
  a = low;
}

// Transposes a square of n x n entries, each of which is kLanes / n lanes wide.
template <int n, int bit = 1>
[[gnu::always_inline]] inline void transpose(Floats (&v)[n]) {
  constexpr std::make_integer_sequence<int, kLanes> lanes;
  if constexpr (n == kLanes && bit == 1) {  // No single instruction exchanges single lanes.
#pragma GCC unroll 4
    for (int i = 0; i < n; i += 4) {
      interleave(v[i], v[i + 1], lanes), interleave(v[i + 2], v[i + 3], lanes);
      exchange<2>(v[i], v[i + 2], lanes), exchange<2>(v[i + 1], v[i + 3], lanes);
      std::swap(v[i + 1], v[i + 2]);
    }
    transpose<n, 4>(v);
  } else if constexpr (bit < n) {
#pragma GCC unroll 16
    for (int i = 0; i < n; ++i) {
      if (!(i & bit)) exchange<bit * kLanes / n>(v[i], v[i + bit], lanes);
    }
    transpose<n, 2 * bit>(v);
  }
}

// Lane i gets the sum of the lanes of v[i].
template <int count = kLanes>
[[gnu::always_inline]] inline Floats sums(const Floats* v) {
  if constexpr (count == 1) {
    return *v;
  } else {
    Floats a = sums<count / 2>(v), b = sums<count / 2>(v + count / 2);
    exchange<count / 2>(a, b, std::make_integer_sequence<int, kLanes>());
    return a + b;
  }
}

// As many Octets as a vector holds, and at least one.
using Octets = std::conditional_t<kLanes == 16, Floats, Octet>;
inline constexpr int kOctetLanes = sizeof(Octets) / 4;

// The second is read only if there is room for it.
inline Octets load_octets(const float* first, [[maybe_unused]] const float* second) {
#if defined(__AVX512BW__)
  return _mm512_insertf32x8(_mm512_castps256_ps512(load<Octet>(first)), load<Octet>(second), 1);
#else
  return load<Octet>(first);
#endif
}

// A vector with the same sum.
inline Floats folded(Octets v) {
#if defined(__AVX2__)
  return v;
#else
  const auto halves = load<Halves<Octet>>(&v);
  return halves.low + halves.high;
#endif
}

// Lane i gets v[lanes[i]].
inline Octets permuted(Octets v, const std::int32_t* lanes) {
#if defined(__AVX512BW__)
  return _mm512_permutexvar_ps(load<__m512i>(lanes), v);
#elif defined(__AVX2__)
  return _mm256_permutevar8x32_ps(v, load<__m256i>(lanes));
#elif defined(__SSE2__)
  const auto at = [&](int i) { return v[lanes[i]]; };
  return Octet{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
#else
  const auto half = [table = load<uint8x16x2_t>(&v)](const std::int32_t* own) {
    return Quad(vqtbl2q_u8(table, uint8x16_t(load<Ints>(own) * 0x04040404 + 0x03020100)));
  };
  const Halves<Octet> result{half(lanes), half(lanes + 4)};
  return load<Octet>(&result);
#endif
}

template <class V>
inline float largest(V v) {
  return reduce(v, [](auto a, auto b) { return max(a, b); });
}

// Bit i is set where a[i] >= b[i].
inline unsigned at_least(Floats a, Floats b) {
#if defined(__AVX512BW__)
  return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
#elif defined(__AVX2__)
  return static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ)));
#elif defined(__SSE2__)
  return static_cast<unsigned>(_mm_movemask_ps(_mm_cmpge_ps(a, b)));
#else
  return vaddvq_u32(vandq_u32(vcgeq_f32(a, b), uint32x4_t{1, 2, 4, 8}));
#endif
}

// Bit i is set where a[i] < b[i], and so never where either is NaN.
inline unsigned below(Floats a, Floats b) {
#if defined(__AVX512BW__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX2__)
  return static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)));
#elif defined(__SSE2__)
  return static_cast<unsigned>(_mm_movemask_ps(_mm_cmplt_ps(a, b)));
#else
  return vaddvq_u32(vandq_u32(vcltq_f32(a, b), uint32x4_t{1, 2, 4, 8}));
#endif
}

// For each byte, the numbers of its set bits.
alignas(64) inline constexpr auto kSetBits = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned left = byte, i = 0; left; left &= left - 1)
      table[byte][i++] = std::countr_zero(left);
  }
  return table;
}();

// The lanes whose bit is set, moved to the front. Junk follows them.
inline Floats chosen(Floats v, unsigned bits) {
#if defined(__AVX512BW__)
  return _mm512_mask_compress_ps(v, __mmask16(bits), v);
#elif defined(__AVX2__)
  return _mm256_permutevar8x32_ps(v, load<__m256i>(kSetBits[bits].data()));
#else
  const auto& lanes = kSetBits[bits];
  return Floats{v[lanes[0]], v[lanes[1]], v[lanes[2]], v[lanes[3]]};
#endif
}

// Adding 1.5 * 2^23 rounds a value under 2^22, and leaves it in the low bits of the mantissa.
inline constexpr float kRounding = 12582912.0f;
inline Ints round(Floats v) { return Ints(UnsignedInts(v + kRounding) - 0x4b400000); }

inline Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }

// exp(v) for v <= 0, to 3e-7: 2^n times the Taylor series of the remainder. Other lanes get junk.
inline Floats exp(Floats v) {
  v = max(v, splat(-87.0f));
  const Ints n = round(v * 1.44269504f);
  const Floats r = v - to_floats(n) * 0.693359375f + to_floats(n) * 2.12194440e-4f;
  Floats series = splat(1.0f / 720);
  for (const float c : {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f}) series = series * r + c;
  return Floats(UnsignedInts(series) + (UnsignedInts(n) << 23));
}

// Calls step<n>(first) to cover `count` items in groups of `most`, and a smaller one at the end.
// A group's size is then known to the compiler, which can keep its sums in registers.
template <int most, class Step>
inline void in_groups(std::ptrdiff_t count, Step step, std::ptrdiff_t first = 0) {
  for (; first + most <= count; first += most) step.template operator()<most>(first);
  if constexpr (most > 1) in_groups<most - 1>(count, step, first);
}

}  // namespace akic::simd
