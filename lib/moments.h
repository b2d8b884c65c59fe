// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace gr::ltssei
{

/*!
 * The sums over a window that its statistics are read from: all the work that grows with its
 * length.
 *
 * A window is taken in equal parts of whole frames, over each of which a carrier stays coherent.
 * A part's moments are, in order:
 * - for each line, its sum over each frame, folded: 2 x `frames`;
 * - for each of term_pairs, the sum of the frames' outer products: 16 x 16;
 * - for each of `lags`, in frames, the correlation of the frames' first `lag_samples`: 2.
 */
class moments
{
public:
    //! \param tuning in cycles per sample, is moved to 0 Hz first
    moments(int window, int width, double tuning);

    //! Floats for each window.
    size_t size() const { return parts * d_part_size; }
    //! Takes `count` normalised windows. Any number of threads may call it at once.
    void measure(const float* windows, size_t count, float* out) const;

    const int window, width, parts, frames, lag_samples;
    const std::vector<int> lags;

private:
    float* correlate(const std::complex<float>* part, float* out) const;

    const size_t d_part_size;
    std::vector<std::complex<float>> d_tuner;
};

} // namespace gr::ltssei
