// SPDX-License-Identifier: GPL-3.0-or-later
#include "block_buffers.h"
#include "window_cutter.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>
#include <gnuradio/ltssei/slicer.h>

#include <cmath>

namespace gr::ltssei
{
namespace
{

constexpr double shortest_push = 1 << 14;

int sample_size(const slicing& settings)
{
    return settings.real ? sizeof(float) : sizeof(gr_complex);
}

class slicer_impl : public slicer
{
public:
    slicer_impl(const slicing& settings, double sample_rate)
        : gr::block(
              "slicer", io_signature::make(1, 1, sample_size(settings)),
              io_signature::makev(
                  2, 2, {validated(settings).window * sample_size(settings), sizeof(window_info)})),
          d_cutter(settings), d_width(settings.real ? 1 : 2), d_window(settings.window),
          d_input_step(1.0 * settings.step * settings.decimation / settings.interpolation)
    {
        if (sample_rate > 0)
            d_stretch.sample_rate = sample_rate;
        d_cutter.restart(d_stretch);
        set_tag_propagation_policy(TPP_DONT);
        set_min_output_buffer(0, buffered_windows(d_window));
        // Info bypasses the normalizer, so it must hold what both window buffers do.
        set_min_output_buffer(1, 4 * buffered_windows(d_window));
    }

    // Asking for nothing keeps the scheduler calling while windows wait, and once more at the end.
    void forecast(int, gr_vector_int& required) override
    {
        required[0] = d_cutter.ready() || detail()->input(0)->done() ? 0 : 1;
    }

    int general_work(int room, gr_vector_int& available, gr_vector_const_void_star& in,
                     gr_vector_void_star& out) override
    {
        const uint64_t first = nitems_read(0), end = first + available[0];
        std::vector<tag_t> tags;
        get_tags_in_range(tags, 0, first, end);
        std::stable_sort(tags.begin(), tags.end(), tag_t::offset_compare);
        auto tag = tags.cbegin();

        int produced = 0;
        const auto deliver = [&] {
            produced += d_cutter.pop(static_cast<float*>(out[0]) +
                                         static_cast<size_t>(produced) * d_window * d_width,
                                     static_cast<window_info*>(out[1]) + produced, room - produced);
        };
        uint64_t at = first;
        for (deliver(); produced < room && at < end; deliver()) {
            const auto later =
                std::find_if(tag, tags.cend(), [&](auto& t) { return t.offset > at; });
            apply_tags(tag, later, at);
            tag = later;
            // More than this would give windows that have to wait in a copy.
            const uint64_t most = std::max(shortest_push, (room - produced) * d_input_step);
            const uint64_t stop = std::min(at + most, tag == tags.cend() ? end : tag->offset);
            d_cutter.push(static_cast<const float*>(in[0]) + (at - first) * d_width, stop - at);
            at = stop;
        }
        d_cutter.keep();
        consume_each(at - first);

        if (available[0] == 0 && produced == 0 && input_has_ended()) {
            d_cutter.restart(d_stretch);
            deliver();
            if (produced == 0)
                return WORK_DONE;
        }
        return produced;
    }

private:
    using tag_iterator = std::vector<tag_t>::const_iterator;

    bool input_has_ended()
    {
        const auto input = detail()->input(0);
        gr::thread::scoped_lock guard(*input->mutex());
        return input->done() && input->items_available() == 0;
    }

    void apply_tags(tag_iterator tag, tag_iterator end, uint64_t offset)
    {
        stretch next = d_stretch;
        next.position += offset - d_stretch_offset;
        // A break without rx_time may hide lost samples, so the clock is unknown after it.
        next.time = stretch::unknown;
        bool broken = false, new_source = false;
        for (; tag != end; ++tag) {
            const pmt::pmt_t& value = tag->value;
            const bool number = pmt::is_real(value) || pmt::is_integer(value);
            if (tag->key == d_time_key && pmt::is_tuple(value) && pmt::length(value) == 2) {
                next.time = pmt::to_uint64(pmt::tuple_ref(value, 0)) +
                            pmt::to_double(pmt::tuple_ref(value, 1));
            } else if (tag->key == d_frequency_key && number) {
                next.frequency = pmt::to_double(value);
            } else if (tag->key == d_rate_key && number) {
                next.sample_rate = pmt::to_double(value);
            } else if (tag->key == d_start_key && pmt::is_pair(value)) {
                next.source = pmt::to_long(pmt::car(value));
                next.position = pmt::to_long(pmt::cdr(value));
                new_source = true;
            } else {
                continue;
            }
            broken = true;
        }
        if (!broken)
            return;
        const double missing =
            (next.time - d_stretch.time) * d_stretch.sample_rate - (offset - d_stretch_offset);
        // Unix time in a double is good to about half a microsecond.
        if (!new_source && missing > 0.5 + 0.5e-6 * d_stretch.sample_rate)
            next.lost += std::llround(missing);
        next.same_floor = !new_source && next.frequency == d_stretch.frequency;
        d_cutter.restart(d_stretch = next);
        d_stretch_offset = offset;
    }

    const pmt::pmt_t d_time_key = pmt::intern("rx_time");
    const pmt::pmt_t d_frequency_key = pmt::intern("rx_freq");
    const pmt::pmt_t d_rate_key = pmt::intern("rx_rate");
    const pmt::pmt_t d_start_key = pmt::intern("ltssei_start");
    window_cutter d_cutter;
    const int d_width, d_window;
    const double d_input_step;
    stretch d_stretch;
    uint64_t d_stretch_offset = 0;
};

} // namespace

slicer::sptr slicer::make(const slicing& settings, double sample_rate)
{
    return gnuradio::make_block_sptr<slicer_impl>(settings, sample_rate);
}

} // namespace gr::ltssei
