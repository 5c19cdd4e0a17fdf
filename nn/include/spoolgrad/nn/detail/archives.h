#pragma once

namespace spoolgrad::serialize {
class InputArchive;
class OutputArchive;
}  // namespace spoolgrad::serialize
