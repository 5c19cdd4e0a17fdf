#pragma once

#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/optim/fused_optimizer.h>
#include <spoolgrad/nn/optim/schedulers.h>

#include <functional>
#include <string>
#include <vector>

// Turns the state that PyTorch or libtorch saved into ours. It comes as an archive does: tensors
// under dotted names, and plain values with the marks of plain_values.h.

namespace spoolgrad::detail {

/// Puts the parameters of a group into the order in which the file lists them. It also gets their
/// saved names, if they have any.
using SavedOrder =
    std::function<void(std::vector<Tensor>& parameters, const std::vector<std::string>& names)>;

/// Whether this is the state of an optimizer of PyTorch or libtorch.
bool is_foreign_optimizer(const nn::StateDict& saved);
/// Throws unless it is, and for LBFGS.
void check_foreign_optimizer(const nn::StateDict& saved);

/// Such a state as optimizer.load_state_dict() takes it. With no `order`, position decides.
nn::StateDict from_foreign_optimizer(const nn::StateDict& saved,
                                     const optim::FusedOptimizer& optimizer,
                                     const SavedOrder& order = nullptr);

/// The order of a checkpoint `file`, which follows from the names that the parameters have in the
/// present state of its `parts`.
SavedOrder order_in_checkpoint(const OrderedDict<std::string, nn::StateDict>& parts,
                               const nn::StateDict& file);

/// The state of a module, a scheduler or a variable, whose present state is `own`.
nn::StateDict from_foreign_part(const nn::StateDict& saved, const nn::StateDict& own,
                                const optim::LRScheduler* scheduler);

/// The content of a list of one item, in which Lightning keeps an optimizer or a scheduler.
/// Anything else is returned as it is.
nn::StateDict without_list_of_one(const nn::StateDict& saved);

}  // namespace spoolgrad::detail
