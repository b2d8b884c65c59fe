// SPDX-License-Identifier: GPL-3.0-or-later
#include "frame_sums.h"

#include "moment_terms.h"

#include <algorithm>

namespace gr::ltssei
{
namespace
{

constexpr int tile_frames = 16; // their terms fit the first-level cache
constexpr int tile_length = tile_frames * frame_length;
constexpr int matrix_size = frame_length * frame_length;

void add_neighbours(const float* __restrict in, int count, float* __restrict out)
{
    for (int n = 0; n < count; ++n)
        out[n] = in[2 * n] + in[2 * n + 1];
}

//! Halving a whole tile vectorises, as summing one frame at a time does not.
void sum_each_frame(const float* tile, int frames, float* sums)
{
    alignas(64) float halves[tile_length / 2], quarters[tile_length / 4], eighths[tile_length / 8];
    add_neighbours(tile, 8 * frames, halves);
    add_neighbours(halves, 4 * frames, quarters);
    add_neighbours(quarters, 2 * frames, eighths);
    add_neighbours(eighths, frames, sums);
}

//! Keeps `rows` rows of the matrix in registers of `lanes` floats.
template <int lanes, int rows>
void add_outer_products(const float* left, const float* right, int frames, bool afresh,
                        float* matrix)
{
    typedef float vector __attribute__((vector_size(4 * lanes), aligned(4), may_alias));
    constexpr int columns = frame_length / lanes;
    for (int first = 0; first < frame_length; first += rows) {
        vector* const stored = reinterpret_cast<vector*>(matrix) + first * columns;
        vector sums[rows * columns];
#pragma GCC unroll 16
        for (int n = 0; n < rows * columns; ++n)
            sums[n] = afresh ? vector{} : stored[n];
        for (int at = 0; at < frames * frame_length; at += frame_length) {
#pragma GCC unroll 16
            for (int n = 0; n < rows * columns; ++n)
                sums[n] += left[at + first + n / columns] *
                           reinterpret_cast<const vector*>(right + at)[n % columns];
        }
#pragma GCC unroll 16
        for (int n = 0; n < rows * columns; ++n)
            stored[n] = sums[n];
    }
}

template <int lanes, int rows>
float* sum_frames_with(const float* __restrict samples, int frames, float* __restrict out)
{
    alignas(64) float terms[term_count][tile_length], sums[2 * line_count][max_frames];
    float* const matrices = out + 2 * line_count * frames;
    for (int first = 0; first < frames; first += tile_frames, samples += 2 * tile_length) {
        const int count = std::min(tile_frames, frames - first), length = count * frame_length;
        for (int n = 0; n < length; ++n) {
            const auto values = terms_of(samples[2 * n], samples[2 * n + 1], 1.f);
#pragma GCC unroll 16
            for (int term = 0; term < term_count; ++term)
                terms[term][n] = values[term];
        }
        // Fetched while the products are summed. Prefetching past the end is harmless.
        for (int n = 2 * tile_length; n < 4 * tile_length; n += 16)
            __builtin_prefetch(samples + n);
        for (int term = 0; term < 2 * line_count; ++term)
            sum_each_frame(terms[term], count, sums[term] + first);
        for (size_t n = 0; n < term_pairs.size(); ++n)
            add_outer_products<lanes, rows>(terms[term_pairs[n].first], terms[term_pairs[n].second],
                                            count, first == 0, matrices + n * matrix_size);
    }
    for (int line = 0; line < line_count; ++line, out += 2 * frames) {
        const float *re = sums[2 * line], *im = sums[2 * line + 1];
        for (int n = 0; n < frames; ++n) {
            const auto mixed = folded(re[n], im[n], re[frames - 1 - n], im[frames - 1 - n]);
            out[n] = mixed[0];
            out[frames + n] = mixed[1];
        }
    }
    return matrices + term_pairs.size() * matrix_size;
}

#ifdef __x86_64__
// `flatten` compiles everything that these call for their own instruction set.
[[gnu::target("avx512f"), gnu::flatten]] float* sum_avx512(const float* in, int frames, float* out)
{
    return sum_frames_with<16, 16>(in, frames, out);
}

[[gnu::target("avx2,fma"), gnu::flatten]] float* sum_avx2(const float* in, int frames, float* out)
{
    return sum_frames_with<8, 4>(in, frames, out);
}
#endif

} // namespace

float* sum_frames(const float* samples, int frames, float* out)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return sum_avx512(samples, frames, out);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return sum_avx2(samples, frames, out);
#endif
    return sum_frames_with<4, 2>(samples, frames, out);
}

} // namespace gr::ltssei
