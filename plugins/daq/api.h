/* SPDX-License-Identifier: GPL-2.0-only */
/* libdaq's interface for modules, and what differs between its versions. */
#ifndef SW_DAQ_API_H
#define SW_DAQ_API_H

#include <daq_module_api.h>
#include <daq_version.h>

#define SW_DAQ_SINCE(patch) (DAQ_VERSION_NUMERIC >= (3 << 24 | (patch) << 8))

#define SW_DAQ_HAS_INSTANCES   (DAQ_BASE_API_VERSION >= 0x00030002)
#define SW_DAQ_HAS_OUTSTANDING SW_DAQ_SINCE(16)

/* Calls a function of the module beneath ours. */
#define SW_BASE(base, name, ...)  ((base)->name.func((base)->name.context, __VA_ARGS__))
#define SW_BASE_PLAIN(base, name) ((base)->name.func ? (base)->name.func((base)->name.context) : 0)

#endif
