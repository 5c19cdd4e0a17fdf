#pragma once

#include <spoolgrad/nn/data/example.h>

#include <functional>
#include <string>

namespace examples {

/// An SVG picture of points [N, 2] with labels 0 and 1, on a plane that is coloured by what a
/// classifier says. `classify` takes points on the CPU to two scores for each.
std::string draw_decision_boundary(
    const spoolgrad::data::Example<>& points,
    const std::function<spoolgrad::Tensor(const spoolgrad::Tensor&)>& classify);

}  // namespace examples
