// SPDX-License-Identifier: GPL-3.0-or-later
#include "wifi_demodulator.h"

#include "soft_decisions.h"

#include "vector_math.h"
#include "wifi_preamble.h"

#include <utility>

namespace gr::ltssei::wifi
{
namespace
{

constexpr int guard = 16, symbol = period + guard;
constexpr int early = 5; // samples by which each transform starts within the guard interval
constexpr int wave_size = 2 * period; // so that the amplifier's products do not fold back
constexpr int pilots[] = {reach - 21, reach - 7, reach + 7, reach + 21};

// Symbols are fitted until noise leaves 0.15% in each term, which is about a radio's own
// change from packet to packet. The fewest are those in which the key-up is measured.
constexpr double noise_a_symbol = 2.5e-4;
constexpr int fewest_symbols = 22, most_symbols = 64;
constexpr int most_steps = 6;
constexpr double least_certainty = 0.5; // below it, wrong decisions pass for a bent amplifier
constexpr float clear_lead = 10, certain_lead = 30; // nats, of one constellation over another

// As shares of the signal's power:
constexpr float unfitted = 3e-3f;         // a transmitter's impairments, before they are known
constexpr float worst_training = 0.2f;    // what the path may leave of the preamble: 7 dB of SNR
constexpr float worst_pilots = 0.15f;     // and of a symbol's pilots
constexpr float least_short_match = 0.3f; // for the short field alone; any 12 tones give 0.25
constexpr float spoiled = 0.012f;     // errors of points that are no 64-QAM at all come to 0.016
constexpr float widest_level = 2.2f;  // ratio in power, beyond which the packet is over
constexpr double usual_clock = 60e-6; // rms, between a radio and a cheap receiver

bool is_data(int tone)
{
    return tone != reach && std::count(std::begin(pilots), std::end(pilots), tone) == 0;
}

//! Where each transform starts, counted from the packet's start, and the points of the first ones.
struct layout {
    layout(int from, int to)
    {
        constexpr int short_start = 2 * guard - early, long_start = field + short_start;
        constexpr int first_symbol = 2 * field + guard - early;
        const auto add = [&](int start, const series& points) {
            starts.push_back(start);
            known.insert(known.end(), points.begin(), points.end());
        };
        // A receiver's AGC may still move in the short field, so it serves only for want of more.
        if (to < first_symbol + period && from <= short_start && field - early <= to)
            for (int start : {short_start, short_start + period})
                add(start, short_points());
        for (int start : {long_start, long_start + period}) {
            if (start - guard + period <= to) {
                add(std::min(start, to - period), long_points());
                has_long = true;
            }
        }
        training = starts.size();
        for (int n = 0; n < most_symbols && first_symbol + n * symbol + period <= to; ++n)
            starts.push_back(first_symbol + n * symbol);
    }

    std::vector<int> starts;
    series known;
    size_t training;
    bool has_long = false;
};

//! Appends the spectra of the blocks that `heard` lacks, up to `count`.
LTSSEI_VECTORISED void transform(const fourier& forward, const phasor* packet, const layout& blocks,
                                 size_t count, float gain, double carrier, double spur,
                                 heard_blocks& heard)
{
    series tuner(period), zero(period), wave(period), spectrum(period), shift(tones), own(period);
    write_tone(0, -carrier, period, tuner.data());
    write_tone(0, spur - carrier, period, zero.data());
    series mirrored(period);
    for (series* out : {&heard.received, &heard.mirror, &heard.spur})
        out->resize(count * tones);
    int shifted = -1;
    for (size_t block = heard.times.size(); block < count; ++block) {
        const int start = blocks.starts[block];
        // The training fields repeat from the packet's start, and a symbol from its guard's end.
        const int lead = block < blocks.training ? (period - start % period) % period : early;
        if (std::exchange(shifted, lead) != lead)
            write_tone(-reach * double(lead) / period, double(lead) / period, tones, shift.data());
        const phasor tuned(std::polar<double>(gain, -2 * M_PI * carrier * start));
        const phasor turned(std::polar(1.0, 2 * M_PI * (spur - carrier) * start));
        for (int n = 0; n < period; ++n) {
            wave[n] = packet[start + n] * tuner[n] * tuned;
            own[n] = zero[n] * turned;
            mirrored[n] = conj(wave[n]) * own[n] * own[n];
        }
        for (const auto& [in, out] :
             {std::pair{&wave, &heard.received}, {&mirrored, &heard.mirror}, {&own, &heard.spur}}) {
            forward(*in, spectrum);
            for (int tone = 0; tone < tones; ++tone)
                (*out)[block * tones + tone] = spectrum[forward.bin(tone - reach)] * shift[tone] *
                                               (std::sqrt(float(used_tones)) / period);
        }
        heard.times.push_back(start - blocks.starts[0] - period / 2);
    }
}

//! The noise in a tone, from the first two blocks, which are alike.
float noise_of(const series& received)
{
    float sum = 0;
    for (int tone = 0; tone < tones; ++tone)
        sum += norm(received[tone] - received[tones + tone]);
    return sum / (2 * tones);
}

struct tracked {
    std::vector<phasor> gains;
    double clock = 0;
};

//! Follows phase, level and sample clock by the pilots, for as long as they are there.
tracked follow_pilots(const heard_blocks& heard, const series& path, size_t training, float noise)
{
    double strength = 0, middle = 0, leverage = 0;
    for (int pilot : pilots)
        strength += norm(path[pilot]), middle += norm(path[pilot]) * (pilot - reach);
    middle /= strength;
    const auto arm = [&](int pilot) { return 2 * M_PI * (pilot - reach - middle) / period; };
    for (int pilot : pilots)
        leverage += norm(path[pilot]) * arm(pilot) * arm(pilot);
    const float level = energy(path.data(), tones);

    std::vector<std::complex<double>> gains;
    double phase = 0, clock = 0, times = 0, squares = 0, delays = 0, products = 0;
    for (size_t block = 0; block < heard.times.size(); ++block) {
        const phasor* received = &heard.received[block * tones];
        const double time = heard.times[block];
        std::complex<double> sum, moment;
        double power = 0;
        for (int pilot : pilots) {
            auto point = std::complex<double>(received[pilot] * conj(path[pilot])) *
                         std::polar(1.0, -phase - clock * time * arm(pilot));
            point *= std::copysign(1.0, point.real());
            sum += point, moment += point * arm(pilot), power += norm(received[pilot]);
        }
        const auto fits = [](double ratio) {
            return ratio < widest_level && ratio * widest_level > 1;
        };
        const double error = (power - norm(sum) / strength) / std::size(pilots);
        const double slack = 1 + 3 * std::sqrt(noise / strength);
        if (block >= training && !(fits(energy(received, tones) / level) &&
                                   error < worst_pilots * level / tones + 5 * noise &&
                                   std::abs(sum) * slack * slack * widest_level > strength))
            break;
        phase += arg(sum);
        gains.push_back(std::polar(std::abs(sum) / strength, phase));
        const double delay =
            clock * time + (moment * conj(sum)).imag() / (std::abs(sum) * leverage);
        times += time, squares += time * time, delays += delay, products += time * delay;
        clock = (products - times * delays / gains.size()) /
                (squares - times * times / gains.size() +
                 noise / (2 * leverage * usual_clock * usual_clock));
    }
    // Four pilots are noisy, so each gain is the mean of three.
    tracked result{{}, clock};
    for (size_t block = 0; block < gains.size(); ++block) {
        const size_t wide = block > 0 && block + 1 < gains.size();
        const auto mean = (gains[block - wide] + gains[block] + gains[block + wide]) / 3.0;
        const double turn = 2 * M_PI * clock * heard.times[block] * middle / period;
        result.gains.emplace_back(mean * std::polar(1.0, -turn));
    }
    return result;
}

//! Decides a packet's points. Its headers are BPSK, and all of its data share one constellation.
class decider
{
public:
    decider(const layout& blocks, const fourier& inverse) : d_blocks(blocks), d_inverse(inverse)
    {
        meant.scale = std::sqrt(float(used_tones)) / wave_size;
    }

    //! 802.11n and ac turn a header's BPSK onto the other axis. What follows it is not legacy.
    //! \return how many blocks are
    size_t read_headers(const impairment_fit& fit)
    {
        fit.equalise(d_points, d_noise);
        const size_t count = d_points.size() / tones, first = d_blocks.training;
        d_axes.assign(std::min<size_t>(count - first, 3), 1);
        for (size_t n = 1; n < d_axes.size(); ++n) {
            float lean = 0, power = 0;
            each_point(first + n, first + n + 1, [&](size_t cell) {
                lean += (d_points[cell] * d_points[cell]).real() / d_noise[cell];
                power += norm(d_points[cell]) / d_noise[cell];
            });
            d_axes[n] = lean < -power / 2 ? phasor(0, 1) : 1;
        }
        if (std::count(d_axes.begin(), d_axes.end(), phasor(0, 1)))
            return first + d_axes.size();
        d_axes.resize(std::min<size_t>(count - first, 1));
        return count;
    }

    //! Noise and impairments together, as the first header shows them.
    float header_noise(float assumed) const
    {
        float sum = 0;
        each_point(d_blocks.training, d_blocks.training + !d_axes.empty(), [&](size_t cell) {
            sum += norm(d_points[cell] - std::copysign(1.f, d_points[cell].real())) / d_noise[cell];
        });
        return assumed * sum / (used_tones - std::size(pilots));
    }

    LTSSEI_VECTORISED void decide(const impairment_fit& fit)
    {
        fit.equalise(d_points, d_noise);
        const size_t count = d_points.size() / tones, first = d_blocks.training;
        const size_t data = first + d_axes.size();
        meant.points = d_blocks.known;
        meant.points.resize(count * tones);
        meant.doubt.assign(count * tones, 0);
        const auto decide_by = [&](const soft_decider& nearest, phasor axis, size_t from,
                                   size_t to) {
            const size_t at = from * tones;
            nearest.decide(&d_points[at], &d_noise[at], (to - from) * tones, axis,
                           &meant.points[at], &meant.doubt[at]);
        };
        for (size_t block = first; block < data; ++block)
            decide_by(soft_decider(1), d_axes[block - first], block, block + 1);
        bits = count > data ? likeliest(data, count) : count > first;
        if (count > data)
            decide_by(soft_decider(bits), 1, data, count);
        for (size_t cell = first * tones; cell < count * tones; cell += tones) {
            meant.points[cell + reach] = meant.doubt[cell + reach] = 0;
            for (int pilot : pilots) {
                meant.points[cell + pilot] = std::copysign(1.f, d_points[cell + pilot].real());
                meant.doubt[cell + pilot] = 0;
            }
        }
        rebuild_waves(count);
    }

    //! How many blocks come before one that another signal has spoiled.
    size_t unspoiled(float noise) const
    {
        std::vector<float> errors;
        for (size_t block = d_blocks.training; block < d_points.size() / tones; ++block) {
            errors.push_back(0);
            each_point(block, block + 1, [&](size_t cell) {
                errors.back() += norm(d_points[cell] - meant.points[cell]) / d_noise[cell];
            });
        }
        if (errors.size() < 4)
            return d_points.size() / tones;
        std::vector<float> sorted = errors;
        std::sort(sorted.begin(), sorted.end());
        const float most = 3 * sorted[sorted.size() / 2] + spoiled * used_tones / noise;
        const auto first = std::find_if(errors.begin() + d_axes.size(), errors.end(),
                                        [&](float one) { return one > most; });
        return d_blocks.training + (first - errors.begin());
    }

    double error_vector(const impairment_fit& fit)
    {
        fit.equalise(d_points, d_noise, true);
        const size_t count = d_points.size() / tones;
        double sum = 0;
        each_point(0, count,
                   [&](size_t cell) { sum += norm(d_points[cell] - meant.points[cell]); });
        return sum / (count * (used_tones - std::size(pilots)));
    }

    meant_blocks meant;
    int bits = 0;

private:
    template <typename Visit>
    static void each_point(size_t from, size_t to, Visit visit)
    {
        static const std::vector<int> data = [] {
            std::vector<int> found;
            for (int tone = 0; tone < tones; ++tone)
                if (is_data(tone))
                    found.push_back(tone);
            return found;
        }();
        for (size_t block = from; block < to; ++block)
            for (int tone : data)
                visit(block * tones + tone);
    }

    //! In doubt the denser one, since too sparse a guess passes for a bent amplifier.
    int likeliest(size_t from, size_t to) const
    {
        std::vector<std::pair<float, int>> open{{0, 1}, {0, 2}, {0, 4}, {0, 6}}; // nats, bits
        const auto drop_behind = [&](float lead) {
            const float least = std::max_element(open.begin(), open.end())->first - lead;
            const auto behind = [&](const auto& one) { return one.first < least; };
            open.erase(std::remove_if(open.begin(), open.end(), behind), open.end());
        };
        for (size_t block = from; block < to && open.size() > 1; ++block) {
            std::array<float, tones> nats;
            for (auto& one : open) {
                soft_decider(one.second)
                    .weigh(&d_points[block * tones], &d_noise[block * tones], tones, nats.data());
                each_point(0, 1, [&](size_t tone) { one.first += nats[tone]; });
            }
            drop_behind(certain_lead);
        }
        drop_behind(clear_lead);
        return open.back().second;
    }

    void rebuild_waves(size_t count)
    {
        series bins(wave_size), wave(wave_size);
        meant.waves.resize(count * wave_size);
        for (size_t block = 0; block < count; ++block) {
            for (int tone = 0; tone < tones; ++tone)
                bins[d_inverse.bin(tone - reach)] =
                    meant.points[block * tones + tone] * (1 / std::sqrt(float(used_tones)));
            d_inverse(bins, wave);
            std::copy(wave.begin(), wave.end(), &meant.waves[block * wave_size]);
        }
    }

    const layout& d_blocks;
    const fourier& d_inverse;
    series d_axes; //!< on which each header's BPSK lies
    series d_points;
    std::vector<float> d_noise;
};

//! The share of the training blocks' power that the path leaves.
float training_error(const impairment_fit& fit, const series& known)
{
    float error = 0, power = 0;
    for (size_t cell = 0; cell < known.size(); ++cell) {
        const phasor expected = fit.path()[cell % tones] * known[cell];
        error += norm(fit.heard().received[cell] - expected), power += norm(expected);
    }
    return error / power;
}

} // namespace

demodulator::demodulator(series basis, const std::array<float, 6>& curves)
    : d_model(std::move(basis), curves, reach, period, std::vector<float>(wave_size, 1), 1),
      d_forward(period, FFTW_FORWARD), d_inverse(wave_size, FFTW_BACKWARD)
{
}

std::optional<packet> demodulator::operator()(const phasor* samples, int count, int onset,
                                              double spur, double dc_variance) const
{
    const auto found = find_preamble(samples, count, onset);
    if (!found)
        return {};
    const layout blocks(-found->start, count - found->start);
    if (blocks.training < 2 || (!blocks.has_long && found->match < least_short_match))
        return {};
    const phasor* start = samples + found->start;
    const float level = energy(start + blocks.starts[1], period) / period;
    heard_blocks heard{{}, {}, {}, {}, dc_variance / level};
    const auto hear = [&](size_t most) {
        transform(d_forward, start, blocks, std::min(most, blocks.starts.size()),
                  1 / std::sqrt(level), found->carrier, spur, heard);
    };
    hear(2);
    const float thermal = noise_of(heard.received), noise = thermal + unfitted;
    if (!(noise < 1))
        return {};
    hear(blocks.training + std::max<size_t>(fewest_symbols, thermal / noise_a_symbol));
    impairment_fit fit(d_model, std::move(heard), blocks.known, noise);
    if (!(training_error(fit, blocks.known) < worst_training))
        return {};

    // The short field has no pilots.
    tracked track = blocks.starts.size() > blocks.training
                        ? follow_pilots(fit.heard(), fit.path(), blocks.training, noise)
                        : tracked{std::vector<phasor>(blocks.training, 1)};
    decider points(blocks, d_inverse);
    const auto settle = [&](size_t most) {
        track.gains.resize(std::min(track.gains.size(), most));
        fit.start(track.gains, track.clock, noise);
        track.gains.resize(points.read_headers(fit));
        const float first_noise = std::max(noise, points.header_noise(noise));
        fit.start(track.gains, track.clock, first_noise);
        points.decide(fit);
        if (const size_t good = points.unspoiled(first_noise); good < track.gains.size()) {
            track.gains.resize(good);
            fit.start(track.gains, track.clock, first_noise);
        }
        for (int step = 1;; ++step) {
            const bool settled = fit.step(points.meant) && step > 1;
            if (settled || step == most_steps)
                return settled && fit.found().certainty > least_certainty;
            points.decide(fit);
        }
    };
    // The header is BPSK, and so clear long after the data's points have run together.
    if (!settle(track.gains.size()) && !settle(blocks.training + 1))
        return {};

    packet result{fit.found(), {}, found->carrier, points.bits, points.error_vector(fit)};
    for (size_t block = 0; block < track.gains.size(); ++block)
        result.times.push_back(blocks.starts[block] + period / 2);
    return std::isfinite(result.error_vector) ? std::optional(result) : std::nullopt;
}

} // namespace gr::ltssei::wifi
