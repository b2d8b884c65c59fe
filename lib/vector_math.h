// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstdint>

// Compiles a function's loops for each width of vector. The loader picks the widest that runs.
// Levels, unlike "avx2" alone, bring fused multiply-adds. GCC takes them here from version 12.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define LTSSEI_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define LTSSEI_VECTORISED [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define LTSSEI_VECTORISED
#endif

// Loops that VOLK has no kernel for, or that are too short to pay for its calls. Counts are of
// floats. No result depends on alignment, so none depends on how a stream is split.
namespace gr::ltssei
{

using sample = std::complex<float>;

constexpr int lanes = 16; //!< floats that are worked on together

float sum(const float* values, int64_t count);
float highest(const float* values, int64_t count); //!< magnitude

struct rail_sums {
    sample sum;
    float squares, peak; //!< peak: the largest magnitude of an I or a Q
};

//! `count` is a multiple of `lanes`.
rail_sums sum_rails(const float* rails, int count);

//! (rails - dc) * window. `count` is a multiple of `lanes`.
void apply_window(const float* rails, sample dc, const float* window, int count, float* out);

//! (rails - dc) * phasors * turn, all complex.
void mix(const float* rails, sample dc, const float* phasors, sample turn, int count, float* out);

/*!
 * The outputs of an FIR filter over `length` floats of `width` rails, each `step` floats on.
 *
 * `taps` has one for each float, in groups of `lanes`. Its last group belongs to the last `lanes`
 * floats, and has zeros where it overlaps the one before.
 */
void filter(const float* in, int step, const float* taps, int length, int width, int64_t outputs,
            float* out);

//! For `count` rows, each `step` samples on: the sum of the row times the conjugate of `with`.
void correlate(const sample* rows, int step, int count, const sample* with, int length,
               sample* out);

} // namespace gr::ltssei
