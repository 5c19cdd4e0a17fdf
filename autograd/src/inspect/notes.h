#pragma once

#include <spoolgrad/autograd/tape.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "autograd/src/engine/entry.h"
#include "core/src/module_call.h"

// What an entry keeps for people, and not for its derivative. Most entries have none of it.

namespace spoolgrad::detail {

/// A tensor's name. That of a parameter follows its module, wherever that is registered.
struct Label {
  std::string full_name() const;

  std::string name;
  Ref<ModuleTag> owner;
};

/// About one input that is a constant or a leaf, or about one output.
struct Note {
  size_t position = 0;
  std::shared_ptr<const Label> label;
  /// A copy of its elements, or the number, under a KeepValuesGuard.
  Tensor value;
  std::optional<Scalar> number;
  /// Only compared, to find the tensor among those that the entry saved.
  const Storage* storage = nullptr;
};

struct Notes : Pooled {
  using List = SmallVector<Note, 1>;

  /// The notes of an entry, and the note about a position. Each is made if there is none.
  static Notes& of(Entry& entry);
  static Note& at(List& list, size_t position);

  List inputs;
  List outputs;
  /// Where the operation was called, under a DetectAnomalyGuard.
  std::vector<uintptr_t> stack;
  /// Likewise, the last module that its caller had called.
  Ref<ModuleCall> earlier_call;
};

/// The note about an entry's input or its output; a blank one if there is none.
const Note& input_note(const Entry& entry, size_t position);
const Note& output_note(const Entry& entry, size_t position);

/// These pass on the name of a tensor that has a GradSlot, if it has a name.
void label_input(Entry& entry, size_t position, const TensorImpl& constant);
void label_output(const Edge& history, const TensorImpl& tensor);

/// Names a parameter or buffer, unless the user or a registered module has named it.
void name_after_module(const Tensor& tensor, const ModuleNode& owner, const std::string& name);

/// Makes `input` show a number.
void show_number(autograd::TapeInput& input, const Scalar& number);

/// The elements of a saved tensor, or none if they have been overwritten or dropped.
Tensor intact_value(const SavedTensor& saved);

/// The size of a tensor's elements. Those that it repeats, as after expand, count once.
int64_t bytes_held(const Tensor& tensor);

}  // namespace spoolgrad::detail
