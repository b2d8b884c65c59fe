// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/attributes.h>

#ifdef gnuradio_ltssei_EXPORTS
#define LTSSEI_API __GR_ATTR_EXPORT
#else
#define LTSSEI_API __GR_ATTR_IMPORT
#endif
