// SPDX-License-Identifier: GPL-3.0-or-later
#include "moments.h"

#include "frame_sums.h"
#include "moment_terms.h"
#include "window_cutter.h"

#include <volk/volk.h>

#include <algorithm>
#include <cmath>

namespace gr::ltssei
{
namespace
{

constexpr int lag_products = 512; // behind each correlation, if frames of 2 to 16 samples allow

std::vector<int> lags_within(int frames)
{
    std::vector<int> lags;
    for (int lag : {1, 2, 3, 4, 6, 8})
        if (2 * lag <= frames)
            lags.push_back(lag);
    return lags;
}

} // namespace

moments::moments(int window, int width, double tuning)
    : window(validated({window}).window), width(width),
      parts((window / frame_length + max_frames - 1) / max_frames),
      frames(window / frame_length / parts),
      lag_samples(std::clamp(lag_products / frames, 2, frame_length)), lags(lags_within(frames)),
      d_part_size(2 * line_count * frames + term_pairs.size() * frame_length * frame_length +
                  2 * lags.size())
{
    for (int n = 0; tuning != 0 && n < window; ++n)
        d_tuner.emplace_back(std::polar(1.0, -2 * M_PI * tuning * n));
}

void moments::measure(const float* windows, size_t count, float* out) const
{
    std::vector<lv_32fc_t> scratch(window);
    for (; count--; windows += window * width) {
        const auto* samples = reinterpret_cast<const lv_32fc_t*>(windows);
        if (width == 1) {
            std::copy_n(windows, window, scratch.begin());
            samples = scratch.data();
        }
        if (!d_tuner.empty()) {
            volk_32fc_x2_multiply_32fc(scratch.data(), samples, d_tuner.data(), window);
            samples = scratch.data();
        }
        for (int part = 0; part < parts; ++part, samples += frames * frame_length)
            out = correlate(samples,
                            sum_frames(reinterpret_cast<const float*>(samples), frames, out));
    }
}

float* moments::correlate(const lv_32fc_t* part, float* out) const
{
    static_assert(2 * max_frames <= lag_products);
    lv_32fc_t firsts[lag_products], sum;
    for (int sample = 0; sample < lag_samples; ++sample)
        for (int frame = 0; frame < frames; ++frame)
            firsts[frame * lag_samples + sample] = part[frame * frame_length + sample];
    for (int lag : lags) {
        volk_32fc_x2_conjugate_dot_prod_32fc(&sum, firsts + lag * lag_samples, firsts,
                                             (frames - lags.back()) * lag_samples);
        *out++ = sum.real();
        *out++ = sum.imag();
    }
    return out;
}

} // namespace gr::ltssei
