// SPDX-License-Identifier: GPL-3.0-or-later
#include "noise_floor.h"

#include "order_statistics.h"

namespace gr::ltssei
{
namespace
{

constexpr int groups = lanes;
constexpr float stopband_depth = 30; // bins this far below the passband may ignore the gain
constexpr float level_rate = 1.f / 4, shape_rate = 1.f / 64, fall_rate = 1.f / 4; // a look
constexpr float steady_low = 0.55f, steady_high = 1.3f; // scatter keeps the level within these
constexpr float jump = 1.7f;
// A look in which the level jumps may owe all its power to one frame, and scatters more.
constexpr float jump_margin = 2.5f;
constexpr float largest_lesson = 3; // times the floor; more is a signal's, not the noise's
constexpr float far_below = 0.08f;  // times the floor; noise is never this low
constexpr float splatter = 1e-4f;   // of a signal's peak, which it may add to any bin
constexpr float highest_level = 1e30f;

float rise(float level)
{
    return level > steady_high ? level : 1;
}

} // namespace

noise_floor::noise_floor(const grid& layout, std::vector<float> power, float least)
    : d_grid(layout), d_least(least), d_shape(std::move(power)), d_now(d_shape), d_next(d_shape)
{
}

LTSSEI_VECTORISED float noise_floor::read_level(const std::vector<float>& power)
{
    const int size = d_grid.bins / groups;
    std::array<float, groups> ratios{}, floors{};
    if (size == 1) { // as for Wi-Fi, which has over half a million looks in a second
        std::copy_n(d_shape.begin(), groups, floors.begin());
        std::transform(floors.begin(), floors.end(), power.begin(), ratios.begin(),
                       [](float floor, float heard) { return heard / floor; });
    } else {
        for (int bin = 0; bin < d_grid.bins; ++bin)
            d_next[bin] = power[bin] / d_shape[bin];
        for (int group = 0; group < groups; ++group) {
            ratios[group] = sum(&d_next[group * size], size);
            floors[group] = std::min(d_shape[group * size], d_shape[(group + 1) * size - 1]);
        }
    }
    const float passband = ranked(floors, groups * 3 / 4);
    int count = 0;
    for (int group = 0; group < groups; ++group) {
        const bool passed = floors[group] * stopband_depth >= passband;
        ratios[group] = passed ? ratios[group] : INFINITY;
        count += passed;
    }
    return std::min(ranked(ratios, d_grid.settings.crowded ? 0 : count / 4) / size, highest_level);
}

LTSSEI_VECTORISED void noise_floor::measure(const std::vector<float>& power, bool squashed)
{
    d_reading = read_level(power);
    const float level = d_grid.settings.fills_band ? std::min(d_reading, 1.f) : d_reading;
    const bool jumped = level > jump * std::max(1.f, d_level);
    const float gain =
        jumped ? level * jump_margin : std::max(rise(d_level), level > jump ? level : 1);
    // Splatter ends at once, and the level must be as quick to fall back.
    if (d_level > steady_high && level * jump * jump < d_level)
        d_level = std::max(level, 1.f);
    else if (level > 0 && !squashed)
        d_level += level_rate * (level - d_level);
    for (int bin = 0; bin < d_grid.bins; ++bin)
        d_now[bin] = d_shape[bin] * gain;
}

bool noise_floor::may_have_stepped(float gain) const
{
    constexpr float doubt = 2.5f;
    return (d_reading > steady_high || d_reading < steady_low) && gain < doubt * d_reading &&
           gain * doubt > d_reading;
}

LTSSEI_VECTORISED void noise_floor::learn(const std::vector<float>& power,
                                          const std::vector<span>& taken, float strongest)
{
    d_quiet_level_before = d_quiet_level;
    // Beside a signal a rise may be its splatter.
    if (d_level > steady_high && !taken.empty()) {
        d_quiet_level = strongest > 0 ? std::min(d_quiet_level, d_level) : d_level;
        return;
    }
    d_quiet_level = d_level;
    const bool falling = d_level < steady_low;
    const float rate = falling ? fall_rate : shape_rate, swamped = splatter * strongest;
    for (int bin = 0; bin < d_grid.bins; ++bin) {
        const float old = d_shape[bin], seen = std::min(power[bin], largest_lesson * d_now[bin]);
        const float step = seen < far_below * old ? fall_rate : old < swamped ? 0 : rate;
        d_next[bin] = std::max(d_least, old + step * (seen - old));
    }
    // In a signal's pauses its bins rise with the rest, as when an AGC recovers after a pulse.
    const float recovery = strongest > 0 ? 1 : 1 + shape_rate * std::max(0.f, d_level - 1);
    for (const span& bins : taken)
        for (int64_t bin = bins.from; bin < bins.to; ++bin)
            d_next[bin] = std::min(falling ? d_next[bin] : INFINITY, recovery * d_shape[bin]);
    d_shape.swap(d_next);
}

void noise_floor::absorb(const std::vector<float>& power, span bins)
{
    for (int64_t bin = bins.from; bin < bins.to; ++bin)
        d_shape[bin] = std::max(d_shape[bin], power[bin] / rise(d_level));
}

std::vector<float> noise_floor::before() const
{
    std::vector<float> power = d_shape;
    // The last look may have held the signal's first click.
    const float level = std::min(d_quiet_level, d_quiet_level_before);
    for (float& value : power)
        value *= level < steady_low ? level : rise(level);
    return power;
}

} // namespace gr::ltssei
