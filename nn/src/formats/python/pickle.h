#pragma once

#include <deque>
#include <vector>

#include "nn/src/formats/byte_stream.h"

namespace spoolgrad::detail {

/// One object of a Python pickle. Where Python would call a function, this only notes the call.
struct Pickled {
  enum class Kind : uint8_t {
    /// None, or an integer of over 64 bits.
    kOther,
    /// In `integer`.
    kInteger,
    kBool,
    /// A float, whose bits are in `integer`.
    kFloat,
    /// In `text`.
    kText,
    kBytes,
    /// A tuple, list or set of the `items`.
    kSequence,
    /// The `items` are keys and values in turn.
    kDict,
    /// A class or function. The `items` are the texts of its module and its name.
    kGlobal,
    /// The `items` are what is called and its arguments, and then what was put into the result:
    /// a kSequence of what was appended, a kDict of what was assigned to keys, or a kState.
    kCall,
    /// The one item is an object's state, which is usually a dict of its attributes.
    kState,
    /// Something kept outside the pickle. The one item is its id.
    kPersistent,
  };

  Kind kind = Kind::kOther;
  int64_t integer = 0;
  std::string_view text = {};
  /// Objects may be shared, and may contain themselves.
  std::vector<Pickled*> items = {};
};

/// Builds the objects of a pickle of protocol 2 to 5 in `objects`, and returns the outermost.
/// Their texts point into `bytes`. Errors are those of `source`.
const Pickled& unpickle(const ByteStream& source, std::string_view bytes,
                        std::deque<Pickled>& objects);

}  // namespace spoolgrad::detail
