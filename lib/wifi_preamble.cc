// SPDX-License-Identifier: GPL-3.0-or-later
#include "wifi_preamble.h"

#include "vector_math.h"

#include <algorithm>
#include <string_view>

namespace gr::ltssei::wifi
{
namespace
{

constexpr int short_period = 16;
constexpr int repeats = 112; // products in the short field's autocorrelation; it holds 144
// How far a detector's onset may be off, in samples: 10 us late, or 24 us early.
constexpr int latest_onset = 200, earliest_onset = 480;
// The autocorrelation peaks anywhere on a plateau, so the field starts this far before or after.
constexpr int most_before = 64, most_after = 32;
constexpr float clear_match = 0.35f; // a carrier that is off by whole short periods gives 0.15

series points_of(std::string_view signs, phasor size)
{
    series points;
    for (char sign : signs)
        points.push_back(size * float((sign == '+') - (sign == '-')));
    return points;
}

series both_fields()
{
    series wave(2 * field);
    for (int n = 0; n < 2 * field; ++n)
        for (int tone = -reach; tone <= reach; ++tone)
            wave[n] += (n < field ? short_points() : long_points())[tone + reach] *
                       phasor(std::polar(std::pow(used_tones, -0.5), 2 * M_PI* tone* n / period));
    return wave;
}

//! Schmidl and Cox's timing: where the samples repeat most, and the carrier that this shows.
preamble most_repeated(const phasor* samples, int from, int to)
{
    std::complex<double> sum, best_sum;
    double power = 0, best = -HUGE_VAL;
    int place = from;
    for (int n = from; n + short_period < to; ++n) {
        sum += samples[n + short_period] * conj(samples[n]);
        power += norm(samples[n + short_period]);
        const int first = n + 1 - repeats;
        if (first < from)
            continue;
        if (const double score = std::sqrt(norm(sum)) - 0.6 * power; score > best)
            best = score, best_sum = sum, place = first;
        sum -= samples[first + short_period] * conj(samples[first]);
        power -= norm(samples[first + short_period]);
    }
    return {place, arg(best_sum) / (2 * M_PI * short_period), 0};
}

preamble best_match(const phasor* samples, int count, int near, double carrier)
{
    static const series ideal = both_fields();
    const int first = near - most_before;
    series tuned(most_before + most_after + 2 * field);
    write_tone(0, -carrier, tuned.size(), tuned.data());
    for (int n = 0; n < int(tuned.size()); ++n)
        tuned[n] *= first + n >= 0 && first + n < count ? samples[first + n] : 0;
    constexpr int places = most_before + most_after + 1;
    phasor early[places], late[places];
    correlate(&tuned[0], 1, places, &ideal[0], field, early);
    correlate(&tuned[field], 1, places, &ideal[field], field, late);
    int place = 0;
    float best = 0;
    for (int at = 0; at < places; ++at)
        if (const float score = norm(early[at]) + norm(late[at]); score > best)
            best = score, place = at;
    // Both fields repeat after a long period, which shows the carrier four times as finely.
    phasor turn;
    float most = 0;
    for (int at : {place, place + field}) {
        const int lead = at == place ? 24 : 12; // samples left to the key-up and to echoes
        turn +=
            correlation(&tuned[at + lead + period], &tuned[at + lead], field - period - lead - 4);
        most += energy(&tuned[at], field) * std::clamp(count - first - at, 0, field);
    }
    return {first + place, carrier + arg(turn) / (2 * M_PI * period), best / most};
}

} // namespace

const series& short_points()
{
    static const series points = points_of("00+000-000+000-000-000+0000000-000-000+000+000+000+00",
                                           phasor(1, 1) * std::sqrt(13.f / 6));
    return points;
}

const series& long_points()
{
    static const series points =
        points_of("++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++", 1);
    return points;
}

std::optional<preamble> find_preamble(const phasor* samples, int count, int onset)
{
    const int from = std::max(onset - latest_onset, 0);
    const int to = std::min(onset + earliest_onset + repeats, count);
    if (to - from < repeats + short_period)
        return {};
    const preamble rough = most_repeated(samples, from, to);
    // A tilted path moves the spectrum's middle, which is all that the detector knows of a carrier.
    preamble best{};
    for (int turns : {0, 1, -1, 2, -2}) {
        const double carrier = rough.carrier + double(turns) / short_period;
        if (const preamble one = best_match(samples, count, rough.start, carrier);
            one.match > best.match)
            best = one;
        if (best.match > clear_match)
            break;
    }
    return best.match > 0 ? std::optional(best) : std::nullopt;
}

} // namespace gr::ltssei::wifi
