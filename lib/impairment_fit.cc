// SPDX-License-Identifier: GPL-3.0-or-later
#include "impairment_fit.h"

#include "vector_math.h"

#include <limits>
#include <numeric>

namespace gr::ltssei
{
namespace
{

constexpr double gain_wander = 0.3;  // rms, of a block's gain: it is all but free
constexpr double least_noise = 1e-6; // -60 dB: below that, the sums' rounding shows
constexpr double ridge = 2e-6;       // of the diagonal: keeps it definite in spite of that rounding
constexpr float least_weight = 0.03f;
constexpr size_t least_quiet = 32; // samples
constexpr double dc_wander = 0.1;  // a receiver's DC moves by this share with its gain
constexpr phasor j{0, 1};

void weigh(const series& slopes, const std::vector<float>& weights, series& out)
{
    out.resize(slopes.size());
    for (size_t at = 0; at < slopes.size(); at += weights.size())
        volk_32fc_32f_multiply_32fc(&out[at], &slopes[at], weights.data(), weights.size());
}

[[gnu::always_inline]] inline void add_scaled(phasor scale, const phasor* __restrict in,
                                              size_t count, phasor* __restrict out)
{
    for (size_t n = 0; n < count; ++n)
        out[n] += scale * in[n];
}

} // namespace

signal_model::signal_model(series rows, const std::array<float, 6>& curves, int reach, int period,
                           std::vector<float> weights, int overlap)
    : basis(std::move(rows)), curves(curves), reach(reach), tones(2 * reach + 1),
      shapes(basis.size() / tones), period(period), overlap(overlap), window(std::move(weights)),
      transform(window.size(), FFTW_FORWARD)
{
    series constant(window.begin(), window.end()), spectrum(window.size());
    transform(constant, spectrum);
    for (int tone = -reach; tone <= reach; ++tone)
        carrier.push_back(spectrum[transform.bin(tone)]);
    for (int row = 0; row < shapes; ++row)
        for (int column = 0; column <= row; ++column)
            for (int tone = 0; tone < tones; ++tone)
                products.push_back(basis[row * tones + tone] * conj(basis[column * tones + tone]));
}

impairment_fit::impairment_fit(const signal_model& model, heard_blocks heard, const series& known,
                               double noise)
    : d_model(model), d_heard(std::move(heard))
{
    series power(model.tones), pull(model.tones);
    for (size_t cell = 0; cell < known.size(); ++cell) {
        power[cell % model.tones] += norm(known[cell]);
        pull[cell % model.tones] += d_heard.received[cell] * conj(known[cell]);
    }
    normal_equations equations(model.shapes);
    add_path(equations, power, pull);
    for (int shape = 0; shape < model.shapes; ++shape)
        equations.at(shape, shape) += noise;
    equations.solve();
    d_first_weights.assign(equations.right.begin(), equations.right.end());
    d_weights = d_first_weights;
    update();
}

void impairment_fit::start(std::vector<phasor> gains, double clock, double noise)
{
    d_found = {};
    d_weights = d_first_weights;
    d_found.gains = std::move(gains);
    d_found.terms[term::clock] = clock;
    d_found.noise = noise;
    d_distortion.assign(cells(), 0);
    update();
}

float impairment_fit::ramp(size_t block) const
{
    return 2 * M_PI * d_heard.times[block] / d_model.period;
}

LTSSEI_VECTORISED void impairment_fit::update()
{
    const int tones = d_model.tones;
    d_path.assign(tones, 0);
    for (int shape = 0; shape < d_model.shapes; ++shape)
        add_scaled(d_weights[shape], &d_model.basis[shape * tones], tones, d_path.data());
    d_turn.resize(cells());
    for (size_t block = 0; block < blocks(); ++block) {
        const float angle = d_found.terms[term::clock].real() * ramp(block);
        // The turn is a tone across the spectrum, so each step doubles what has been written.
        phasor *turn = &d_turn[block * tones], step = std::polar(1.f, angle);
        turn[0] = d_found.gains[block] * std::polar(1.f, -d_model.reach * angle);
        for (int done = 1; done < tones; done *= 2, step *= step)
            for (int tone = done; tone < std::min(2 * done, tones); ++tone)
                turn[tone] = turn[tone - done] * step;
    }
    d_clean.assign(d_heard.received.begin(), d_heard.received.begin() + cells());
    add_scaled(-phasor(d_found.terms[term::receiver_image]), d_heard.mirror.data(), cells(),
               d_clean.data());
    add_scaled(-phasor(d_found.terms[term::receiver_dc]), d_heard.spur.data(), cells(),
               d_clean.data());
}

LTSSEI_VECTORISED void impairment_fit::equalise(series& points, std::vector<float>& noise,
                                                bool as_sent) const
{
    points.resize(cells());
    noise.resize(cells());
    const float kept = !as_sent, level = d_found.noise;
    for (size_t first = 0; first < cells(); first += d_model.tones) {
        for (size_t tone = 0, cell = first; tone < d_path.size(); ++tone, ++cell) {
            const phasor response = d_turn[cell] * d_path[tone];
            const float boost = 1 / (norm(response) + 1e-12f);
            points[cell] = d_clean[cell] * conj(response) * boost - kept * d_distortion[cell];
            noise[cell] = level * boost;
        }
    }
}

LTSSEI_VECTORISED void impairment_fit::distort(const meant_blocks& meant, series& own) const
{
    const int tones = d_model.tones, reach = d_model.reach, size = d_model.transform.size;
    const phasor image(d_found.terms[term::image]), leak(d_found.terms[term::leak]);
    own.resize(term::own * cells());
    series bent[] = {series(size), series(size)}, spectrum(size);
    const auto [a, b, c, d, e, f] = d_model.curves;
    for (size_t block = 0; block < blocks(); ++block) {
        const auto row = [&](int which) { return &own[which * cells() + block * tones]; };
        for (int tone = 0; tone < tones; ++tone)
            row(term::image)[tone] = conj(meant.points[(block + 1) * tones - 1 - tone]);
        for (int tone = 0; tone < tones; ++tone)
            row(term::leak)[tone] = meant.scale * d_model.carrier[tone];
        const phasor* wave = &meant.waves[block * size];
        for (int n = 0; n < size; ++n) {
            const phasor driven = wave[n] + image * conj(wave[n]) + leak;
            const float drive = norm(driven) / (1 + softening * norm(driven));
            const float scale = meant.scale * d_model.window[n];
            bent[0][n] = driven * (scale * (a + drive * (b + drive * c)));
            bent[1][n] = driven * (scale * (d + drive * (e + drive * f)));
        }
        for (int curve : {0, 1}) {
            d_model.transform(bent[curve], spectrum);
            std::copy_n(spectrum.end() - reach, reach, row(term::third + curve));
            std::copy_n(spectrum.begin(), reach + 1, row(term::third + curve) + reach);
        }
    }
}

LTSSEI_VECTORISED void impairment_fit::linearise(const meant_blocks& meant, linearised& at) const
{
    const size_t tones = d_model.tones, count = cells();
    distort(meant, at.own);
    series &sent = at.sent, &response = at.response;
    sent.resize(count);
    response.resize(count);
    std::copy_n(meant.points.begin(), count, sent.begin());
    for (int which = 0; which < term::own; ++which)
        add_scaled(phasor(d_found.terms[which]), &at.own[which * count], count, sent.data());
    for (size_t first = 0; first < count; first += tones)
        volk_32fc_x2_multiply_32fc(&response[first], &d_turn[first], d_path.data(), tones);
    const auto write_product = [&](const phasor* a, const series& b, phasor* out) {
        volk_32fc_x2_multiply_32fc(out, a, b.data(), count);
    };
    at.by_term.resize(term::count * count);
    at.by_path.resize(count);
    at.by_gain.resize(count);
    for (int which = 0; which < term::own; ++which)
        write_product(&at.own[which * count], response, &at.by_term[which * count]);
    write_product(sent.data(), d_turn, at.by_path.data());
    write_product(sent.data(), response, at.by_gain.data());
    std::copy_n(d_heard.mirror.begin(), count, &at.by_term[term::receiver_image * count]);
    std::copy_n(d_heard.spur.begin(), count, &at.by_term[term::receiver_dc * count]);
    at.left = d_clean;
    add_scaled(-1, at.by_gain.data(), count, at.left.data());

    // Louis's identity: a doubtful decision takes its share of the information.
    at.lost.resize(count);
    at.weight.assign(count, 1);
    std::vector<float> mean_lost(tones);
    std::vector<size_t> doubtful;
    for (size_t block = 0, first = 0; block < blocks(); ++block, first += tones) {
        phasor* by_clock = &at.by_term[term::clock * count + first];
        const float slope = ramp(block);
        for (int tone = 0; tone < d_model.tones; ++tone) {
            by_clock[tone] = j * at.by_gain[first + tone] * (slope * (tone - d_model.reach));
            at.lost[first + tone] = meant.doubt[first + tone] * norm(response[first + tone]);
            mean_lost[tone] += at.lost[first + tone];
        }
        if (std::any_of(&at.lost[first], &at.lost[first] + tones,
                        [](float one) { return one > 0; }))
            doubtful.push_back(first);
    }
    const float share = 1 / (doubtful.size() * d_found.noise);
    for (size_t first : doubtful)
        for (size_t tone = 0; tone < tones; ++tone)
            at.weight[first + tone] = std::max(1 - mean_lost[tone] * share, least_weight);
}

void impairment_fit::add_path(normal_equations& equations, const series& power,
                              const series& pull) const
{
    const int tones = d_model.tones, shapes = d_model.shapes, pairs = shapes * (shapes + 1) / 2;
    series sums(pairs + shapes);
    correlate(d_model.products.data(), tones, pairs, power.data(), tones, sums.data());
    correlate(d_model.basis.data(), tones, shapes, pull.data(), tones, &sums[pairs]);
    for (int row = 0, pair = 0; row < shapes; ++row) {
        for (int column = 0; column <= row; ++column)
            equations.at(row, column) = conj(sums[pair++]);
        equations.right[row] = conj(sums[pairs + row]);
    }
}

LTSSEI_VECTORISED void impairment_fit::gather(linearised& at, normal_equations& equations) const
{
    const size_t tones = d_model.tones, shapes = d_model.shapes, count = cells(), rows = blocks();
    series &terms = at.weighed_terms, &paths = at.weighed_paths;
    weigh(at.by_term, at.weight, terms);
    weigh(at.by_path, at.weight, paths);

    series& product = at.product;
    product.resize(count);
    series sums(tones), power(tones), shared(tones), found(shapes + term::count);
    const auto sum_over_blocks = [&](const phasor* a, const phasor* b, series& out) {
        volk_32fc_x2_multiply_conjugate_32fc(product.data(), a, b, count);
        std::fill(out.begin(), out.end(), 0);
        for (size_t first = 0; first < count; first += tones)
            for (size_t tone = 0; tone < tones; ++tone)
                out[tone] += product[first + tone];
    };
    sum_over_blocks(paths.data(), at.by_path.data(), power);
    sum_over_blocks(at.left.data(), at.by_path.data(), sums);

    // What the decisions leave in doubt pulls too: the points' mean square exceeds their mean's.
    std::vector<float> tone_lost(tones);
    float clock_lost = 0;
    at.coupling.resize((shapes + term::count) * rows);
    at.pull.resize(rows);
    at.firmness.resize(rows);
    for (size_t block = 0, first = 0; block < rows; ++block, first += tones) {
        float lost = 0, moment = 0;
        for (int tone = 0; tone < d_model.tones; ++tone) {
            tone_lost[tone] += at.lost[first + tone];
            lost += at.lost[first + tone];
            moment += at.lost[first + tone] * (tone - d_model.reach);
        }
        clock_lost += moment * ramp(block);
        const phasor* by_gain = &at.by_gain[first];
        volk_32fc_x2_multiply_conjugate_32fc(shared.data(), by_gain, &paths[first], tones);
        at.firmness[block] = correlation(shared.data(), d_path.data(), tones).real() +
                             d_found.noise / (gain_wander * gain_wander);
        // Each gain is eliminated, which leaves these rows' products: the Schur complement.
        const float scale = 1 / std::sqrt(at.firmness[block]);
        at.pull[block] = scale * (correlation(&at.left[first], by_gain, tones) - lost);
        correlate(d_model.basis.data(), tones, shapes, shared.data(), tones, found.data());
        correlate(&terms[first], count, term::count, by_gain, tones, &found[shapes]);
        for (size_t row = 0; row < found.size(); ++row)
            at.coupling[row * rows + block] = scale * found[row];
    }
    for (size_t tone = 0; tone < tones; ++tone)
        sums[tone] -= tone_lost[tone] * d_path[tone] / (norm(d_path[tone]) + 1e-12f);
    add_path(equations, power, sums);

    for (int which = 0; which < term::count; ++which) {
        const phasor* slope = &at.by_term[which * count];
        sum_over_blocks(slope, paths.data(), sums);
        correlate(d_model.basis.data(), tones, shapes, sums.data(), tones, found.data());
        correlate(terms.data(), count, which + 1, slope, count, &found[shapes]);
        for (size_t column = 0; column <= shapes + which; ++column)
            equations.at(shapes + which, column) = found[column];
        equations.right[shapes + which] = correlation(at.left.data(), slope, count);
    }
    equations.right[shapes + term::clock] += j * clock_lost;

    for (size_t row = 0; row < shapes + term::count; ++row) {
        double variance = row < shapes ? 1 : std::pow(term::priors[row - shapes], 2);
        if (row == shapes + term::receiver_dc)
            variance = std::min(variance, d_heard.dc_variance + 1e-12);
        const double prior = d_model.overlap * d_found.noise / variance;
        equations.at(row, row) += prior + ridge * equations.at(row, row);
        equations.right[row] -= prior * (row < shapes ? normal_equations::value(d_weights[row])
                                                      : d_found.terms[row - shapes]);
        const phasor* own = &at.coupling[row * rows];
        equations.right[row] -= correlation(at.pull.data(), own, rows);
        correlate(at.coupling.data(), rows, row + 1, own, rows, found.data());
        for (size_t column = 0; column <= row; ++column)
            equations.at(row, column) -= found[column];
    }
}

LTSSEI_VECTORISED void impairment_fit::move(linearised& at, const normal_equations& solved)
{
    const size_t tones = d_model.tones, shapes = d_model.shapes, count = cells(), rows = blocks();
    series step(solved.right.begin(), solved.right.end()), path(tones);
    for (size_t row = 0; row < step.size(); ++row)
        add_scaled(-step[row], &at.coupling[row * rows], rows, at.pull.data());
    step[shapes + term::clock].imag(0);
    for (size_t shape = 0; shape < shapes; ++shape) {
        d_weights[shape] += step[shape];
        add_scaled(step[shape], &d_model.basis[shape * tones], tones, path.data());
    }
    d_distortion.assign(count, 0);
    for (int which = 0; which < term::count; ++which) {
        d_found.terms[which] += step[shapes + which];
        add_scaled(-step[shapes + which], &at.by_term[which * count], count, at.left.data());
        if (which < term::own)
            add_scaled(phasor(d_found.terms[which]), &at.own[which * count], count,
                       d_distortion.data());
    }
    d_found.gain_variance = 0;
    for (size_t block = 0, first = 0; block < rows; ++block, first += tones) {
        const phasor share = at.pull[block] / std::sqrt(at.firmness[block]);
        d_found.gains[block] *= 1.f + share;
        for (size_t tone = 0, cell = first; tone < tones; ++tone, ++cell)
            at.left[cell] -= at.by_path[cell] * path[tone] + at.by_gain[cell] * share;
        d_found.gain_variance += 0.5 / (at.firmness[block] * rows);
    }
    const double weight = std::accumulate(at.weight.begin(), at.weight.end(), 0.0);
    const double freedom = std::max(weight - rows - shapes - term::count, weight / 4);
    d_found.noise = std::max(energy(at.left.data(), count) / freedom, least_noise);
    d_found.gain_variance *= d_found.noise;
    d_found.certainty = weight / count;
    update();
}

bool impairment_fit::step(const meant_blocks& meant)
{
    thread_local linearised at; // every step writes it whole, and so it stays in the cache
    normal_equations equations(d_model.shapes + term::count);
    const double noise = d_found.noise;
    linearise(meant, at);
    gather(at, equations);
    equations.solve();
    move(at, equations);
    double moved = 0;
    for (int which = 0; which < term::count; ++which) {
        const int row = d_model.shapes + which;
        d_found.variances[which] = d_model.overlap * noise * equations.inverse_at(row) / 2;
        moved += which < term::own ? norm(equations.right[row]) / d_found.variances[which] : 0;
    }
    // The variances rest on the noise that the step began with, so that must have settled too.
    return moved < 8 * term::own && std::abs(std::log(d_found.noise / noise)) < 0.3;
}

double remove_dc(const phasor* samples, size_t count, size_t from, size_t to, double frequency,
                 phasor* out, size_t wanted)
{
    std::copy_n(samples, wanted, out);
    const size_t quiet = from + count - to;
    if (quiet < least_quiet)
        return std::numeric_limits<double>::infinity();
    series tone(std::max(wanted, from)), last(count - to);
    write_tone(0, frequency, tone.size(), tone.data());
    write_tone(frequency * to, frequency, last.size(), last.data());
    const phasor dc = (correlation(samples, tone.data(), from) +
                       correlation(samples + to, last.data(), last.size())) /
                      float(quiet);
    const double power = (energy(samples, from) + energy(samples + to, last.size())) / quiet;
    add_scaled(-dc, tone.data(), wanted, out);
    return std::max(power - norm(dc), 0.0) / quiet + dc_wander * dc_wander * norm(dc);
}

} // namespace gr::ltssei
