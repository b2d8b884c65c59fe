// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>

namespace gr::ltssei
{

//! Windows in an output buffer. The default few would cost a Python block a call for each.
inline long buffered_windows(int window)
{
    // A multiple of 64 fills whole pages for the usual lengths, which spares a warning.
    return std::clamp((1 << 22) / window / 64, 1, 256) * 64;
}

} // namespace gr::ltssei
