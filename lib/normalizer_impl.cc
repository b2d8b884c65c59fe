// SPDX-License-Identifier: GPL-3.0-or-later
#include "block_buffers.h"
#include "window_cutter.h"
#include "window_math.h"

#include <gnuradio/io_signature.h>
#include <gnuradio/ltssei/normalizer.h>

namespace gr::ltssei
{
namespace
{

class normalizer_impl : public normalizer
{
public:
    normalizer_impl(int window, int width)
        : gr::sync_block("normalizer", io_signature::make(1, 1, window * width * sizeof(float)),
                         io_signature::make(1, 1, window * width * sizeof(float))),
          d_window(window), d_width(width)
    {
        set_min_output_buffer(0, buffered_windows(window));
    }

    int work(int count, gr_vector_const_void_star& in, gr_vector_void_star& out) override
    {
        const size_t floats = d_window * d_width;
        for (int n = 0; n < count; ++n)
            normalize(static_cast<const float*>(in[0]) + n * floats,
                      static_cast<float*>(out[0]) + n * floats, d_window, d_width);
        return count;
    }

private:
    const int d_window, d_width;
};

} // namespace

normalizer::sptr normalizer::make(int window, bool real)
{
    return gnuradio::make_block_sptr<normalizer_impl>(validated({window}).window, real ? 1 : 2);
}

} // namespace gr::ltssei
