// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "vector_math.h"

namespace gr::ltssei
{

//! BPSK or square QAM of unit power. Each point has its own `noise`, a variance.
class soft_decider
{
public:
    explicit soft_decider(int bits);

    //! The posterior's mean and variance, for a constellation whose real axis lies along `axis`.
    void decide(const sample* points, const float* noise, size_t count, sample axis, sample* means,
                float* doubts) const;

    //! Log likelihoods, up to a constant that all constellations share.
    void weigh(const sample* points, const float* noise, size_t count, float* nats) const;

private:
    struct batch;
    void judge(const sample* points, const float* noise, int count, sample axis, batch& out) const;

    int d_bits, d_side;
    float d_spacing;
};

} // namespace gr::ltssei
