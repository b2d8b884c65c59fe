// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>

namespace gr::ltssei
{

//! Windows in an output buffer. The default few would cost a Python block a call for each.
inline long buffered_windows(int window)
{
    return std::clamp((1 << 20) / window, 64, 4096);
}

} // namespace gr::ltssei
