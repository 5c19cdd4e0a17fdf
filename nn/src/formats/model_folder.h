#pragma once

#include <string>

// A downloaded model is a folder of many files. These make the end of an error's message, which
// says which of them to pass. They return an empty string if they have nothing to say.

namespace spoolgrad::detail {

/// Names the file with the weights in `folder`.
std::string weights_advice(const std::string& folder);

/// If `path` is one shard of several, names their index.
std::string shard_advice(const std::string& path);

/// The folder that a file is in, with no link resolved. It is "." for a bare name.
std::string folder_of(const std::string& path);

}  // namespace spoolgrad::detail
