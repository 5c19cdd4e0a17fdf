#pragma once

/// How a loss combines its samples: not at all, by their weighted mean, or by their sum.
namespace spoolgrad::Reduction {
enum Reduction { None, Mean, Sum };
}
