#pragma once

#include <spoolgrad/nn/extra/bernoulli_beta.h>
#include <spoolgrad/ops/extra/elementary.h>
#include <spoolgrad/ops/extra/sampling.h>
#include <spoolgrad/ops/extra/special.h>
