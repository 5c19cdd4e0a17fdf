#pragma once

#include <spoolgrad/ops/extra/arrange.h>
#include <spoolgrad/ops/extra/scatter.h>
#include <spoolgrad/ops/extra/search.h>
#include <spoolgrad/ops/extra/statistics.h>
