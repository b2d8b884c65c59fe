// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/ltssei/api.h>
#include <gnuradio/ltssei/slicing.h>

namespace gr::ltssei
{

/*!
 * \brief Cuts a stream into windows, everywhere or only inside bursts.
 *
 * Output 0 holds the windows and output 1 one window_info for each. No tag is passed on.
 * `rx_time` (seconds and fraction), `rx_freq` (Hz) and `rx_rate` (Hz) fill in window_info, and
 * each marks a break that no window spans. So does `ltssei_start`, a pair of a source number and
 * the position of the tagged sample in that source. A window comes out once it is known whether
 * it is its burst's last, which delays it by one step.
 */
class LTSSEI_API slicer : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<slicer>;

    //! \param sample_rate of the input in Hz, until a tag says otherwise; 0 if unknown
    static sptr make(const slicing& settings, double sample_rate = 0);
};

} // namespace gr::ltssei
