// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "fourier.h"
#include "normal_equations.h"

#include <array>
#include <vector>

namespace gr::ltssei
{

//! The terms that are fitted. The first four are the transmitter's own.
namespace term
{
enum { image, leak, third, fifth, receiver_image, receiver_dc, clock, count, own = receiver_image };
//! How large each may be, rms, as a share of the signal's amplitude or of the clock's rate.
constexpr std::array<double, count> priors = {0.1, 0.1, 0.1, 0.03, 0.02, 0.1, 3e-4};
} // namespace term

//! Unlike a power series, curves of power / (1 + softening power) level off, as amplifiers do.
constexpr float softening = 0.15f;

//! What all signals of one kind share. Spectra hold the tones from -reach to reach.
struct signal_model {
    /*!
     * \param basis (shapes, tones): the responses of a path, each at the size that is likely
     * \param curves two quadratics of the softened power: the amplifier's changes of gain
     * \param period samples in a cycle of the first tone
     * \param window by which a block is weighed, at the rate at which the amplifier sees it
     * \param overlap how many blocks hold each sample
     */
    signal_model(series basis, const std::array<float, 6>& curves, int reach, int period,
                 std::vector<float> window, int overlap);

    const series basis;
    const std::array<float, 6> curves;
    const int reach, tones, shapes, period, overlap;
    const std::vector<float> window;
    const fourier transform;
    series carrier;  //!< the spectrum of a constant
    series products; //!< for each pair of shapes, a lower triangle, one times the other's conjugate
};

//! Spectra, (blocks, tones). Any one scale serves, if the signal's tones have about unit power.
struct heard_blocks {
    series received;
    series mirror;             //!< what the receiver's IQ imbalance would add
    series spur;               //!< the receiver's 0 Hz
    std::vector<double> times; //!< of each block, in samples
    double dc_variance;        //!< of what is left of the receiver's DC
};

//! What the modulator was given.
struct meant_blocks {
    series points;            //!< (blocks, tones): `scale` times the windowed spectra of `waves`
    std::vector<float> doubt; //!< the variance of each point
    series waves;             //!< (blocks, wave_size), of unit power
    float scale;
};

struct impairments {
    std::array<std::complex<double>, term::count> terms{};
    std::array<double, term::count> variances{}; //!< of each real part, and each imaginary part
    std::vector<phasor> gains;                   //!< of each block
    double gain_variance = 0;
    double noise = 0;     //!< in one tone of one block
    double certainty = 1; //!< the share of the information that doubtful decisions leave
};

/*!
 * Fits a path, a transmitter's impairments and a receiver's, by Gauss-Newton steps:
 *
 *     received = gain(block) turn(clock) path(tone) (meant + own terms) + the receiver's terms
 *
 * docs/wide-signals.md gives the method.
 */
class impairment_fit
{
public:
    //! Starts from the path that the first blocks show, whose points are `known`.
    impairment_fit(const signal_model& model, heard_blocks heard, const series& known,
                   double noise);

    //! Starts afresh, and keeps as many blocks as there are gains.
    void start(std::vector<phasor> gains, double clock, double noise);
    //! \return whether the transmitter's terms have settled
    bool step(const meant_blocks& meant);
    //! The points with no path and, unless `as_sent`, no impairments; and the noise in each.
    void equalise(series& points, std::vector<float>& noise, bool as_sent = false) const;

    const impairments& found() const { return d_found; }
    const series& path() const { return d_path; }
    const heard_blocks& heard() const { return d_heard; }

private:
    //! The model's slopes, each (blocks, tones).
    struct linearised {
        series own;     //!< one for each of the transmitter's terms, before the path
        series by_term; //!< one for each term
        series by_path; //!< by the path's response at the same tone
        series by_gain; //!< by a share of the same block's gain
        series weighed_terms, weighed_paths, left, sent, response, product;
        std::vector<float> weight, lost;
        series
            coupling; //!< (unknowns, blocks): what each gain has in common with the other unknowns
        series pull;  //!< on each gain
        std::vector<float> firmness;
    };

    size_t blocks() const { return d_found.gains.size(); }
    size_t cells() const { return blocks() * d_model.tones; }
    float ramp(size_t block) const;
    void update();
    void distort(const meant_blocks& meant, series& own) const;
    void add_path(normal_equations& equations, const series& power, const series& pull) const;
    void linearise(const meant_blocks& meant, linearised& at) const;
    void gather(linearised& at, normal_equations& equations) const;
    void move(linearised& at, const normal_equations& solved);

    const signal_model& d_model;
    heard_blocks d_heard;
    impairments d_found;
    series d_first_weights, d_weights, d_path;
    series d_turn, d_clean, d_distortion; //!< (blocks, tones); d_turn holds the gains too
};

/*!
 * Subtracts the receiver's DC, as the quiet shows it: all but the samples from `from` to `to`.
 * \param frequency of the receiver's 0 Hz, in cycles a sample
 * \param out gets the first `wanted` samples
 * \return the variance of what is left of the DC; infinite if there is too little quiet
 */
double remove_dc(const phasor* samples, size_t count, size_t from, size_t to, double frequency,
                 phasor* out, size_t wanted);

} // namespace gr::ltssei
