#pragma once

#include <spoolgrad/nn/extra/packed_sequence.h>
#include <spoolgrad/nn/extra/parameter_containers.h>
#include <spoolgrad/nn/extra/recurrent_functions.h>
#include <spoolgrad/nn/extra/transformer.h>
