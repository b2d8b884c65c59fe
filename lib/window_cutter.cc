// SPDX-License-Identifier: GPL-3.0-or-later
#include "window_cutter.h"

#include "window_math.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace gr::ltssei
{
namespace
{

void require_within(const std::string& name, double value, int low, int high)
{
    if (!(value >= low && value <= high))
        throw std::invalid_argument(name + " must be between " + std::to_string(low) + " and " +
                                    std::to_string(high));
}

} // namespace

const slicing& validated(const slicing& settings)
{
    require_within("window", settings.window, min_window, max_window);
    require_within("step", settings.step, 1, 1 << 30);
    require_within("threshold_db", settings.threshold_db, 1, 60);
    require_within("gap", settings.gap, 0, 1 << 22);
    require_within("interpolation", settings.interpolation, 1, max_rate_factor);
    require_within("decimation", settings.decimation, 1, max_rate_factor);
    if (!(std::abs(settings.channel_offset) <= 0.5))
        throw std::invalid_argument("the channel offset must lie within half the sample rate");
    if (settings.real && settings.channel_offset != 0)
        throw std::invalid_argument("a channel offset needs complex samples");
    return settings;
}

window_cutter::window_cutter(const slicing& settings)
    : d_settings(validated(settings)), d_width(settings.real ? 1 : 2), d_detector(settings)
{
    if (settings.channel_offset != 0 || settings.interpolation != settings.decimation)
        d_channel.emplace(settings.channel_offset, settings.interpolation, settings.decimation,
                          d_width);
}

void window_cutter::restart(const stretch& next)
{
    scan(true);
    close_burst();
    d_detector.end_burst();
    if (d_channel)
        d_channel->restart();
    d_stretch = next;
    d_floor_known &= next.same_floor;
    d_origin = d_scanned = d_next = end();
}

void window_cutter::push(const float* samples, size_t count)
{
    keep();
    discard_spent();
    if (d_channel) {
        d_channel->push(samples, count, d_buffer);
        scan(false);
        return;
    }
    // Whatever starts in the buffer must end there, so the two overlap by the longest such read.
    const size_t reach =
        d_settings.bursts && !d_floor_known ? d_detector.lookahead() : d_settings.window;
    const int64_t first = end();
    d_buffer.insert(d_buffer.end(), samples, samples + std::min(count, reach) * d_width);
    scan(false);
    if (count > reach) {
        d_borrowed = samples;
        d_borrowed_first = first;
        d_borrowed_end = first + count;
        scan(false);
    }
}

void window_cutter::keep()
{
    if (!d_borrowed)
        return;
    if (first_needed() >= buffer_end()) {
        d_first = first_needed();
        d_buffer.clear();
    }
    d_buffer.insert(d_buffer.end(), at(buffer_end()), at(end()));
    d_borrowed = nullptr;
}

const float* window_cutter::at(int64_t position) const
{
    return d_borrowed && position >= d_borrowed_first
               ? d_borrowed + (position - d_borrowed_first) * d_width
               : d_buffer.data() + (position - d_first) * d_width;
}

void window_cutter::scan(bool stretch_is_over)
{
    if (!d_settings.bursts) {
        cut_up_to(d_scanned = end());
        return;
    }
    if (!d_floor_known) {
        const size_t held = end() - d_origin;
        if (held == 0 || (held < d_detector.lookahead() && !stretch_is_over))
            return;
        d_detector.learn_floor(at(d_origin), std::min(held, d_detector.lookahead()));
        d_floor_known = true;
    }
    while (d_scanned + d_detector.block() <= end()) {
        d_scanned = d_detector.advance(at(d_scanned), d_scanned, end());
        if (d_detector.in_burst()) {
            d_next = std::max(d_next, d_detector.burst_start());
            cut_up_to(d_detector.burst_end());
        }
        if (!d_detector.in_burst()) {
            close_burst();
            d_next = d_scanned;
        }
    }
}

void window_cutter::cut_up_to(int64_t limit)
{
    for (; d_next + d_settings.window <= limit; d_next += d_settings.step) {
        if (d_settings.bursts && !d_detector.confirm(at(d_next))) {
            if (!d_detector.in_burst())
                return;
            continue;
        }
        int64_t start = d_next - d_origin, stop = start + d_settings.window;
        if (d_channel) {
            start = d_channel->input_position(start);
            stop = d_channel->input_position(stop);
        }
        const stretch& from = d_stretch;
        const double time = start ? from.time + start / from.sample_rate : from.time;
        d_cuts.push_back({d_next,
                          {from.position + start, static_cast<int32_t>(stop - start), from.source,
                           d_burst, from.lost, time, from.frequency, from.sample_rate, 0, 0}});
        d_last_is_open = true;
    }
}

void window_cutter::close_burst()
{
    if (!d_last_is_open)
        return;
    d_cuts.back().info.last = 1;
    d_last_is_open = false;
    ++d_burst;
}

size_t window_cutter::pop(float* windows, window_info* info, size_t most)
{
    const size_t count = std::min(most, ready());
    const size_t floats = d_settings.window * d_width;
    for (size_t n = 0; n < count; ++n) {
        std::copy_n(at(d_cuts.front().position), floats, windows + n * floats);
        info[n] = d_cuts.front().info;
        info[n].power = mean_power(windows + n * floats, d_settings.window, d_width);
        d_cuts.pop_front();
    }
    return count;
}

int64_t window_cutter::first_needed() const
{
    const int64_t uncut = std::min(d_next, d_scanned);
    return d_cuts.empty() ? uncut : std::min(uncut, d_cuts.front().position);
}

void window_cutter::discard_spent()
{
    const int64_t needed = first_needed();
    // Waiting until most of the buffer is spent keeps the moving cheap.
    if (needed - d_first < 4 * (end() - needed))
        return;
    d_buffer.erase(d_buffer.begin(), d_buffer.begin() + (needed - d_first) * d_width);
    d_first = needed;
}

} // namespace gr::ltssei
