#pragma once

#include <spoolgrad/nn/extra/activation.h>
#include <spoolgrad/nn/extra/bilinear.h>
#include <spoolgrad/nn/extra/distance.h>
#include <spoolgrad/nn/extra/dropout.h>
#include <spoolgrad/nn/extra/embedding_bag.h>
#include <spoolgrad/nn/extra/loss.h>
#include <spoolgrad/ops/extra/activation.h>
#include <spoolgrad/ops/extra/layers.h>
#include <spoolgrad/ops/extra/loss.h>
