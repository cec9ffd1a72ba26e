// Vectors as wide as the instruction set that this file is compiled for.
//
// Kernels use the compiler's vector types with ordinary operators. The few operations that have
// no operator are here, and this is the only file with intrinsics.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>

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

// Reads `count` values, fewer than a vector holds, and fills the rest with zeros.
template <class V = Floats, class T>
inline V load_first(const T* source, std::ptrdiff_t count) {
  V v{};
  std::memcpy(&v, source, static_cast<std::size_t>(count) * sizeof(T));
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

template <class V>
inline Quad folded(V v) {
  if constexpr (sizeof(V) > sizeof(Quad)) {
    const auto halves = load<Halves<V>>(&v);
    return folded(halves.low + halves.high);
  } else {
    return v;
  }
}

// The sums of four vectors, side by side.
inline Quad sums(const Floats (&v)[4]) {
  const auto pairs = [](Quad a, Quad b) {
    return Quad{a[0], a[2], b[0], b[2]} + Quad{a[1], a[3], b[1], b[3]};
  };
  return pairs(pairs(folded(v[0]), folded(v[1])), pairs(folded(v[2]), folded(v[3])));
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

// To the nearest integer, for |v| < 2^22: adding 1.5 * 2^23 leaves it in the low mantissa bits.
inline Ints round(Floats v) { return Ints(UnsignedInts(v + 12582912.0f) - 0x4b400000); }

inline Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }

// Reads kLanes 16-bit integers as floats.
inline Floats widen(const std::int16_t* source) {
#if defined(__AVX512BW__)
  return to_floats(Ints(_mm512_cvtepi16_epi32(load<__m256i>(source))));
#elif defined(__AVX2__)
  return to_floats(Ints(_mm256_cvtepi16_epi32(load<__m128i>(source))));
#else
  return to_floats(Ints{source[0], source[1], source[2], source[3]});
#endif
}

// exp(v) for v <= 0, to 3e-7: 2^n times the Taylor series of the remainder. Other lanes get junk.
inline Floats exp(Floats v) {
  v = max(v, splat(-87.0f));
  const Ints n = round(v * 1.44269504f);
  const Floats r = v - to_floats(n) * 0.693359375f + to_floats(n) * 2.12194440e-4f;
  Floats series = splat(1.0f / 720);
  for (const float c : {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f}) series = series * r + c;
  return Floats(UnsignedInts(series) + (UnsignedInts(n) << 23));
}

// Each 16-bit lane gets u0 s0 + u1 s1, from its two unsigned and two signed bytes. The sum must
// fit 16 signed bits.
inline UnsignedShorts byte_products(UnsignedShorts u, UnsignedShorts s) {
#if defined(__AVX512BW__)
  return UnsignedShorts(_mm512_maddubs_epi16(__m512i(u), __m512i(s)));
#elif defined(__AVX2__)
  return UnsignedShorts(_mm256_maddubs_epi16(__m256i(u), __m256i(s)));
#else
  return (u & 0xff) * UnsignedShorts(Shorts(s << 8) >> 8) +
         (u >> 8) * UnsignedShorts(Shorts(s) >> 8);
#endif
}

// Each 32-bit lane gets a0 b0 + a1 b1, from the two signed 16-bit halves of each.
inline Ints short_products(Ints a, Ints b) {
#if defined(__AVX512BW__)
  return Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__SSE2__)
  return Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  const int16x8_t x = int16x8_t(a), y = int16x8_t(b);
  return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#endif
}

// Adds to each 64-bit lane the absolute differences of its eight unsigned bytes.
inline Words add_byte_differences(Words total, Words a, Words b) {
#if defined(__AVX512BW__)
  return total + Words(_mm512_sad_epu8(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return total + Words(_mm256_sad_epu8(__m256i(a), __m256i(b)));
#elif defined(__SSE2__)
  return total + Words(_mm_sad_epu8(__m128i(a), __m128i(b)));
#else
  const uint8x16_t differences = vabdq_u8(uint8x16_t(a), uint8x16_t(b));
  return Words(vpadalq_u32(uint64x2_t(total), vpaddlq_u16(vpaddlq_u8(differences))));
#endif
}

}  // namespace akic::simd
