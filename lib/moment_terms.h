// SPDX-License-Identifier: GPL-3.0-or-later
// What the moments are made of. T is a float when serving and training, and a PyTorch tensor
// when exporting to ONNX or serving on CUDA, so the formulas stand only here.
#pragma once

#include <array>
#include <utility>

namespace gr::ltssei
{

constexpr int frame_length = 16;
constexpr int term_count = 14;
//! The first terms are this many complex series, each with a spectral line at a carrier multiple.
constexpr int line_count = 4;

//! Of a sample x = i + jq of unit mean power, with e = |x|² - 1. The lines are d = xe, s = x²,
//! t = x²e and f = x⁴.
template <typename T>
inline std::array<T, term_count> terms_of(const T& i, const T& q, const T& one)
{
    const T e = i * i + q * q - one, di = i * e, dq = q * e;
    const T si = i * i - q * q, sq = (i + i) * q;
    const T ti = si * e, tq = sq * e, fi = si * si - sq * sq, fq = (si + si) * sq;
    return {di, dq, si, sq, ti, tq, fi, fq, i, q, i + q, q - i, di + dq, e};
}

//! Pairs of terms whose outer products are summed over frames. Six do the work of nine:
//! - (i+q)iᵀ + (q-i)qᵀ is the real plus the imaginary part of xxᴴ, one symmetric and one not;
//! - di·iᵀ, dq·qᵀ and (di+dq)(q-i)ᵀ give dxᴴ by the three-product rule;
//! - eeᵀ.
constexpr std::array<std::pair<int, int>, 6> term_pairs{
    {{10, 8}, {11, 9}, {0, 8}, {1, 9}, {12, 11}, {13, 13}}};

//! Mixes a series with its mirror image in time, after which a real matrix gives its spectrum.
template <typename T>
inline std::array<T, 2> folded(const T& re, const T& im, const T& mirror_re, const T& mirror_im)
{
    return {(re + mirror_re) + (im - mirror_im), (im + mirror_im) - (re - mirror_re)};
}

} // namespace gr::ltssei
