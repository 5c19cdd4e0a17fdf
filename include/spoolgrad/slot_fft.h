#pragma once

#include <spoolgrad/ops/extra/aliases.h>
#include <spoolgrad/ops/extra/fft.h>
#include <spoolgrad/ops/extra/stft.h>
