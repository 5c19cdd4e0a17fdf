#pragma once

#include <spoolgrad/nn/extra/pooling.h>
#include <spoolgrad/nn/extra/vision.h>
#include <spoolgrad/nn/extra/volumes.h>
#include <spoolgrad/ops/extra/pooling.h>
#include <spoolgrad/ops/extra/vision.h>
#include <spoolgrad/ops/extra/volumes.h>
