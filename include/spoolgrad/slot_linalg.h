#pragma once

#include <spoolgrad/nn/extra/multivariate_normal.h>
#include <spoolgrad/ops/extra/linalg.h>
