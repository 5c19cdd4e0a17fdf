#pragma once

#include <spoolgrad/nn/extra/lbfgs.h>
#include <spoolgrad/nn/extra/lr_schedules.h>
#include <spoolgrad/nn/extra/moving_average.h>
#include <spoolgrad/nn/extra/sampler_kinds.h>
#include <spoolgrad/nn/extra/stateful_data.h>
