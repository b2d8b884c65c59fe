// SPDX-License-Identifier: GPL-3.0-or-later
#include "burst_detector.h"

#include "window_math.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gr::ltssei
{
namespace
{

constexpr int floor_span = 256; // samples in one measurement of the floor, good to 6%
constexpr float fall_rate = 1.f / 4, rise_rate = 1.f / 64;
constexpr float lowest_floor = 1e-30f;
constexpr int noisy_windows_to_lift = 3;

// On 32 floats or fewer, a VOLK call costs more than the sum itself.
float block_power(const float* samples, int count, int width)
{
    float lanes[4] = {};
    for (int n = 0; n < count * width; n += 4)
        for (int lane = 0; lane < 4; ++lane)
            lanes[lane] += samples[n + lane] * samples[n + lane];
    return (lanes[0] + lanes[2] + (lanes[1] + lanes[3])) / count;
}

} // namespace

burst_detector::burst_detector(const slicing& settings)
    : d_settings(settings), d_width(settings.real ? 1 : 2), d_block(settings.window < 128 ? 8 : 16),
      d_lookahead(std::max(1 << 16, 16 * settings.window)),
      d_on(std::pow(10, settings.threshold_db / 10)), d_off(std::max(d_on / 2, std::sqrt(d_on)))
{
}

void burst_detector::learn_floor(const float* samples, size_t count)
{
    constexpr size_t span = floor_span / 2;
    float lowest = std::numeric_limits<float>::max(), highest = 0;
    bool digital_silence = false;
    for (size_t at = 0; at + span <= count; at += span) {
        const float power = mean_power(samples + at * d_width, span, d_width);
        digital_silence |= power == 0;
        if (std::isnormal(power)) {
            lowest = std::min(lowest, power);
            highest = std::max(highest, power);
        }
    }
    d_quiet_sum = d_quiet_blocks = d_opening_level = 0;
    d_in_burst = false;
    // The least of many short measurements of noise is about three quarters of its mean.
    d_floor = lowest * 1.3f;
    if (highest > d_floor * d_on)
        return;
    // One level throughout: the floor itself, unless the stream opened in mid-burst.
    if (digital_silence || highest == 0) {
        d_floor = lowest_floor;
    } else if (signal_like(samples, count, d_width)) {
        d_opening_level = highest;
        d_floor = lowest / (2 * d_on);
    }
}

int64_t burst_detector::advance(const float* samples, int64_t position, int64_t end)
{
    for (; position + d_block <= end; samples += d_block * d_width) {
        const float power = block_power(samples, d_block, d_width);
        position += d_block;
        if (d_opening_level && power > d_opening_level * d_on * 2) {
            // What the stream opened with was the background after all.
            d_floor = d_opening_level / 1.3f;
            d_opening_level = 0;
            d_in_burst = false;
            return position;
        }
        if (power > d_floor * (d_in_burst ? d_off : d_on)) {
            if (!d_in_burst) {
                d_start = position; // this block may be partly noise
                d_noisy_windows = 0;
            }
            d_in_burst = true;
            d_end = position - d_block; // and so may this one
            return position;
        }
        follow_floor(power);
        if (d_in_burst && position - d_block - d_end > std::max(d_settings.gap, d_block)) {
            d_in_burst = false;
            d_opening_level = 0;
            return position;
        }
    }
    return position;
}

void burst_detector::follow_floor(float power)
{
    if (!std::isnormal(power)) // a dropout says nothing about the noise
        return;
    d_quiet_sum += power;
    if (++d_quiet_blocks * d_block < floor_span)
        return;
    const float level = d_quiet_sum / d_quiet_blocks;
    d_quiet_sum = d_quiet_blocks = 0;
    // Ordinary scatter moves the floor equally both ways, or the fast fall would bias it low.
    if (level < d_floor * 0.7f)
        d_floor += (level - d_floor) * fall_rate;
    else if (!d_in_burst)
        d_floor += (level - d_floor) * rise_rate;
}

bool burst_detector::confirm(const float* window)
{
    const float power = mean_power(window, d_settings.window, d_width);
    if (power < d_floor * std::sqrt(d_on)) // inside a long gap of on-off keying
        return false;
    if (!d_settings.reject_noise || !noise_like(window, d_settings.window, d_width)) {
        d_noisy_windows = 0;
        return true;
    }
    if (++d_noisy_windows == noisy_windows_to_lift) {
        d_floor = power;
        d_opening_level = 0;
        d_in_burst = false;
    }
    return false;
}

} // namespace gr::ltssei
