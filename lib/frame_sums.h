// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace gr::ltssei
{

constexpr int max_frames = 256;

//! Writes the folded lines and the outer products of `frames` frames of complex samples, in the
//! widest vectors that the processor has. \return the end of what it wrote
float* sum_frames(const float* samples, int frames, float* out);

} // namespace gr::ltssei
