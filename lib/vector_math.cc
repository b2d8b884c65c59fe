// SPDX-License-Identifier: GPL-3.0-or-later
#include "vector_math.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace gr::ltssei
{
namespace
{

// Every processor of interest does half of `lanes` well, as one register or two.
constexpr int half = lanes / 2;
typedef float floats __attribute__((vector_size(4 * half), aligned(4), may_alias));

[[gnu::always_inline]] inline const floats& at(const float* values)
{
    return *reinterpret_cast<const floats*>(values);
}

[[gnu::always_inline]] inline floats& at(float* values)
{
    return *reinterpret_cast<floats*>(values);
}

[[gnu::always_inline]] inline sample sum_pairs(const floats& values)
{
    typedef float four __attribute__((vector_size(16)));
    const four folded = four{values[0], values[1], values[2], values[3]} +
                        four{values[4], values[5], values[6], values[7]};
    return {folded[0] + folded[2], folded[1] + folded[3]};
}

[[gnu::always_inline]] inline void multiply(floats& a, const floats& b)
{
    const floats real{b[0], b[0], b[2], b[2], b[4], b[4], b[6], b[6]},
        imaginary{b[1], b[1], b[3], b[3], b[5], b[5], b[7], b[7]},
        swapped{a[1], a[0], a[3], a[2], a[5], a[4], a[7], a[6]};
    a = a * real + swapped * (imaginary * floats{-1, 1, -1, 1, -1, 1, -1, 1});
}

//! `together` outputs share each load of taps, in registers of `size` floats.
template <int size, int together>
void filter_with(const float* in, int step, const float* taps, int length, int width,
                 int64_t outputs, float* out)
{
    typedef float vector __attribute__((vector_size(4 * size), aligned(4), may_alias));
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    constexpr int parts = lanes / size;
    for (int64_t first = 0; first < outputs; first += together) {
        const float* starts[together];
        for (int k = 0; k < together; ++k)
            starts[k] = in + std::min(first + k, outputs - 1) * step;
        vector sums[together * parts] = {};
        for (int n = 0; n < length; n += lanes) {
            const int from = std::min(n, length - lanes);
#pragma GCC unroll 16
            for (int k = 0; k < together * parts; ++k)
                sums[k] += reinterpret_cast<const vector*>(starts[k / parts] + from)[k % parts] *
                           reinterpret_cast<const vector*>(taps + n)[k % parts];
        }
#pragma GCC unroll 16
        for (int k = 0; k < together; ++k) {
            const auto* fours = reinterpret_cast<const four*>(sums + k * parts);
            const four sum = (fours[0] + fours[2]) + (fours[1] + fours[3]);
            const float even = sum[0] + sum[2], odd = sum[1] + sum[3];
            float* const to = out + std::min(first + k, outputs - 1) * width;
            to[0] = even;
            to[width - 1] = width == 2 ? odd : even + odd;
        }
    }
}

#ifdef __x86_64__
// `flatten` compiles everything that these call for their own instruction set.
template <typename... Arguments>
[[gnu::target("avx512f"), gnu::flatten]] void filter_avx512(Arguments... arguments)
{
    filter_with<16, 8>(arguments...);
}

template <typename... Arguments>
[[gnu::target("avx2,fma"), gnu::flatten]] void filter_avx2(Arguments... arguments)
{
    filter_with<8, 4>(arguments...);
}
#endif

} // namespace

LTSSEI_VECTORISED float sum(const float* values, int64_t count)
{
    floats sums = {};
    int64_t n = 0;
    for (; n + half <= count; n += half)
        sums += at(values + n);
    const sample pair = sum_pairs(sums);
    float total = pair.real() + pair.imag();
    for (; n < count; ++n)
        total += values[n];
    return total;
}

LTSSEI_VECTORISED float highest(const float* values, int64_t count)
{
    // Floats of one sign are ordered as their bits are, and integers have no NaN to look out for.
    int32_t most = 0, bits;
    for (int64_t n = 0; n < count; ++n) {
        std::memcpy(&bits, values + n, sizeof bits);
        most = std::max(most, bits & INT32_MAX);
    }
    float value;
    std::memcpy(&value, &most, sizeof value);
    return value;
}

LTSSEI_VECTORISED rail_sums sum_rails(const float* rails, int count)
{
    floats sums[2] = {}, squares[2] = {};
    for (int n = 0; n < count; n += lanes)
        for (int part = 0; part < 2; ++part) {
            const floats values = at(rails + n + part * half);
            sums[part] += values;
            squares[part] += values * values;
        }
    const sample square = sum_pairs(squares[0] + squares[1]);
    return {sum_pairs(sums[0] + sums[1]), square.real() + square.imag(), highest(rails, count)};
}

LTSSEI_VECTORISED void apply_window(const float* __restrict rails, sample dc,
                                    const float* __restrict window, int count,
                                    float* __restrict out)
{
    const float i = dc.real(), q = dc.imag();
    const floats offsets{i, q, i, q, i, q, i, q};
    for (int n = 0; n < count; n += half)
        at(out + n) = (at(rails + n) - offsets) * at(window + n);
}

LTSSEI_VECTORISED void mix(const float* rails, sample dc, const float* phasors, sample turn,
                           int count, float* out)
{
    const float i = dc.real(), q = dc.imag(), c = turn.real(), s = turn.imag();
    const floats offsets{i, q, i, q, i, q, i, q}, turns{c, s, c, s, c, s, c, s};
    int n = 0;
    for (; n + half <= count; n += half) {
        floats values = at(rails + n) - offsets;
        multiply(values, turns);
        multiply(values, at(phasors + n));
        at(out + n) = values;
    }
    if (n == count)
        return;
    // The rest goes through the same instructions, which round alike.
    float rest[3][half] = {};
    std::copy(rails + n, rails + count, rest[0]);
    std::copy(phasors + n, phasors + count, rest[1]);
    mix(rest[0], dc, rest[1], turn, half, rest[2]);
    std::copy_n(rest[2], count - n, out + n);
}

void filter(const float* in, int step, const float* taps, int length, int width, int64_t outputs,
            float* out)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return filter_avx512(in, step, taps, length, width, outputs, out);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return filter_avx2(in, step, taps, length, width, outputs, out);
#endif
    filter_with<4, 2>(in, step, taps, length, width, outputs, out);
}

LTSSEI_VECTORISED void correlate(const sample* rows, int step, int count, const sample* with,
                                 int length, sample* out)
{
    if (length < half) {
        for (int row = 0; row < count; ++row) {
            out[row] = 0;
            for (int n = 0; n < length; ++n)
                out[row] += rows[row * step + n] * conj(with[n]);
        }
        return;
    }
    // Each part of the result is a real filter over both rails.
    const int padded = (length + half - 1) / half * half, overlap = padded - length;
    thread_local std::vector<sample> space;
    space.resize(std::max<size_t>(space.size(), 2 * padded + count));
    sample *const taps = space.data(), *const turned = taps + padded;
    std::copy_n(with, padded - half, taps);
    std::copy_n(with + length - half, half, turned - half);
    std::fill_n(turned - half, overlap, 0);
    for (int n = 0; n < padded; ++n)
        turned[n] = {-taps[n].imag(), taps[n].real()};
    const auto rails = [](const sample* one) { return reinterpret_cast<const float*>(one); };
    float* const parts = reinterpret_cast<float*>(turned + padded);
    filter(rails(rows), 2 * step, rails(taps), 2 * length, 1, count, parts);
    filter(rails(rows), 2 * step, rails(turned), 2 * length, 1, count, parts + count);
    for (int row = 0; row < count; ++row)
        out[row] = {parts[row], parts[count + row]};
}

} // namespace gr::ltssei
