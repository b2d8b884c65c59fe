// SPDX-License-Identifier: GPL-3.0-or-later
#include "soft_decisions.h"

#include <algorithm>
#include <cmath>

namespace gr::ltssei
{
namespace
{

constexpr int most = 64;        // points in a batch
constexpr int farthest = 3;     // levels from the nearest that may count
constexpr float negligible = 8; // nats

//! exp(-nats), within 0.00003, in a form that vectorises.
[[gnu::always_inline]] inline float chance_of(float nats)
{
    const float x = nats / 8;
    float chance = 1 / (1 + x * (1 + x * (1 / 2.f + x * (1 / 6.f + x * (1 / 24.f)))));
    chance *= chance, chance *= chance;
    return nats < negligible ? chance * chance : 0;
}

} // namespace

//! The points' real parts, and from `most` on their imaginary parts.
struct soft_decider::batch {
    float mean[2 * most], doubt[2 * most];
    float miss[2 * most]; //!< nats from the nearest level
    float odds[2 * most]; //!< of all levels against that one
};

soft_decider::soft_decider(int bits)
    : d_bits(bits), d_side(bits == 1 ? 2 : 1 << bits / 2),
      d_spacing(bits == 1 ? 2 : std::sqrt(6.f / (d_side * d_side - 1)))
{
}

LTSSEI_VECTORISED void soft_decider::judge(const sample* points, const float* noise, int count,
                                           sample axis, batch& __restrict out) const
{
    float values[2][most] = {}, sharpness[most];
    std::fill_n(sharpness, most, 1e6f);
    for (int n = 0; n < count; ++n) {
        const sample turned = points[n] * conj(axis);
        values[0][n] = turned.real(), values[1][n] = turned.imag(), sharpness[n] = 1 / noise[n];
    }
    const float spacing = d_spacing, vaguest = highest(noise, count);
    for (int part : {0, 1}) {
        const int side = part && d_bits == 1 ? 1 : d_side;
        const float top = side - 1;
        float nearest[most], off[most], first[most] = {}, second[most] = {};
        float* const odds = out.odds + part * most;
        for (int n = 0; n < most; ++n) {
            // In this order, NaN gives 0.
            nearest[n] = int(std::min(top, std::max(0.f, values[part][n] / spacing + side / 2.f)));
            off[n] = values[part][n] - (nearest[n] - top / 2) * spacing;
            odds[n] = 1;
        }
        for (int step = 1; step <= std::min(farthest, side - 1); ++step) {
            if (step * (step - 1) * spacing * spacing > negligible * vaguest)
                break;
            for (const float way : {-step, step})
                for (int n = 0; n < most; ++n) {
                    const float apart = way * spacing, other = nearest[n] + way;
                    const float odd = chance_of(apart * (apart - 2 * off[n]) * sharpness[n]);
                    const float chance = (other >= 0) & (other <= top) ? odd : 0;
                    odds[n] += chance, first[n] += chance * apart;
                    second[n] += chance * apart * apart;
                }
        }
        for (int n = 0, at = part * most; n < most; ++n, ++at) {
            const float shift = first[n] / odds[n];
            out.mean[at] = (nearest[n] - top / 2) * spacing + shift;
            out.doubt[at] = second[n] / odds[n] - shift * shift;
            out.miss[at] = off[n] * off[n] * sharpness[n];
        }
    }
}

void soft_decider::decide(const sample* points, const float* noise, size_t count, sample axis,
                          sample* means, float* doubts) const
{
    batch found;
    for (size_t first = 0; first < count; first += most) {
        const int size = std::min<size_t>(most, count - first);
        judge(points + first, noise + first, size, axis, found);
        for (int n = 0; n < size; ++n) {
            means[first + n] = sample(found.mean[n], found.mean[most + n]) * axis;
            doubts[first + n] = found.doubt[n] + found.doubt[most + n];
        }
    }
}

void soft_decider::weigh(const sample* points, const float* noise, size_t count, float* nats) const
{
    batch found;
    for (size_t first = 0; first < count; first += most) {
        const int size = std::min<size_t>(most, count - first);
        judge(points + first, noise + first, size, 1, found);
        for (int n = 0; n < size; ++n)
            nats[first + n] = std::log(found.odds[n] * found.odds[most + n] / (1 << d_bits)) -
                              found.miss[n] - found.miss[most + n];
    }
}

} // namespace gr::ltssei
