// Products and differences of bytes and of 16-bit integers, summed into wider lanes.
#pragma once

#include "support/simd.hpp"

namespace akic::simd {

// A signed byte for each lane.
inline Ints load_bytes(const std::int8_t* bytes) {
#if defined(__AVX512BW__)
  return Ints(_mm512_cvtepi8_epi32(load<__m128i>(bytes)));
#elif defined(__AVX2__)
  return Ints(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<std::int64_t>(bytes))));
#else
  return Ints{bytes[0], bytes[1], bytes[2], bytes[3]};
#endif
}

// Products of bytes, four to a lane. One factor is signed, and the other has kByteOffset added.
// `add_byte_products` gathers them, and `byte_total` then gives each lane's sum. AVX2 gathers a
// lane's first and last two products apart, in 16 bits that wrap round, and each pair must fit.
#if defined(__aarch64__)
inline constexpr int kByteOffset = 0;
#else
inline constexpr int kByteOffset = 128;
#endif
inline constexpr bool kNarrowByteSums = kBytes == 32;
using ByteSums = std::conditional_t<kNarrowByteSums, UnsignedShorts, Ints>;

// Adds to each 32-bit lane a0 b0 + a1 b1, from the two signed 16-bit halves of each.
inline Ints add_short_products(Ints total, Ints a, Ints b) {
#if defined(__AVX512BW__)
  return Ints(_mm512_dpwssd_epi32(__m512i(total), __m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return total + Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__SSE2__)
  return total + Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  const int16x8_t x = int16x8_t(a), y = int16x8_t(b);
  return total + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#endif
}

inline ByteSums add_byte_products(ByteSums total, Ints offset, Ints signs) {
#if defined(__AVX512BW__)
  return Ints(_mm512_dpbusd_epi32(__m512i(total), __m512i(offset), __m512i(signs)));
#elif defined(__AVX2__)
  return total + ByteSums(_mm256_maddubs_epi16(__m256i(offset), __m256i(signs)));
#elif defined(__SSE2__)
  const auto u = UnsignedShorts(offset), s = UnsignedShorts(signs);
  total = add_short_products(total, Ints(u & 0xff), Ints(Shorts(s << 8) >> 8));
  return add_short_products(total, Ints(u >> 8), Ints(Shorts(s) >> 8));
#elif defined(__ARM_FEATURE_DOTPROD)
  return vdotq_s32(total, int8x16_t(offset), int8x16_t(signs));
#else
  const int8x16_t x = int8x16_t(offset), y = int8x16_t(signs);
  return total + vpaddq_s32(vpaddlq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y))),
                            vpaddlq_s16(vmull_high_s8(x, y)));
#endif
}

inline Ints byte_total(ByteSums total) {
  const auto sums = Ints(total);
  return kNarrowByteSums ? add_short_products(Ints{}, sums, splat<Ints>(0x10001)) : sums;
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
