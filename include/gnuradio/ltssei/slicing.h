// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

namespace gr::ltssei
{

constexpr int min_window = 32;
constexpr int max_window = 1 << 16;
constexpr int max_rate_factor = 4096;

//! How a stream is cut. Lengths count samples after channel selection.
struct slicing {
    int window = 4000;
    int step = 4000;
    bool real = false;         //!< float samples, not complex ones
    bool bursts = false;       //!< cut only inside bursts
    double threshold_db = 8;   //!< a burst starts this far above the noise floor
    int gap = 64;              //!< a silence up to this long does not end a burst
    bool reject_noise = true;  //!< a stretch of broadband noise is no burst
    double channel_offset = 0; //!< centre of the wanted channel, in cycles per input sample
    int interpolation = 1;
    int decimation = 1;
};

//! One item of the slicer's `info` output. Positions count input samples.
struct window_info {
    int64_t sample_start;
    int32_t sample_count;
    int32_t source;     //!< the `source` of the last `ltssei_start` tag, else 0
    int64_t burst;      //!< shared by the windows of one burst or unbroken stretch
    int64_t lost;       //!< samples that `rx_time` tags show to be missing so far
    double time;        //!< Unix seconds of the first sample; NaN if unknown
    double frequency;   //!< the receiver's centre in Hz; NaN if unknown
    double sample_rate; //!< of the input, in Hz; NaN if unknown
    float power;        //!< mean squared magnitude
    uint32_t last;      //!< 1 on the last window of a burst or stretch
};

} // namespace gr::ltssei
