// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/ltssei/api.h>
#include <gnuradio/sync_block.h>

namespace gr::ltssei
{

/*!
 * \brief Subtracts each window's mean and divides by its deviation.
 *
 * I and Q share one deviation, which keeps their gain imbalance. A window that is constant, or
 * holds a NaN or an infinity, comes out as all NaN. Tags pass through.
 */
class LTSSEI_API normalizer : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<normalizer>;

    static sptr make(int window, bool real = false);
};

} // namespace gr::ltssei
