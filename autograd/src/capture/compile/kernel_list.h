#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "autograd/src/capture/compile/fusion.h"
#include "autograd/src/capture/compile/slab.h"
#include "ops/src/kernels/fused_run.h"

namespace spoolgrad::detail {

/// The steps of a program, ready to run once its buffers have addresses.
class KernelList {
 public:
  /// Memory that the list borrows from the allocator, before one step and until after another.
  struct Loan {
    uint32_t buffer;
    size_t bytes;
    size_t first;
    size_t last;
  };

  KernelList(const Program& program, const std::vector<Group>& groups,
             const std::vector<Loan>& loans = {});
  KernelList(const KernelList&) = delete;
  KernelList& operator=(const KernelList&) = delete;

  /// The memory must outlive run().
  void bind(size_t buffer, const std::byte* address);
  /// Takes the numbers and other arguments of a program that differs in nothing else.
  void take_arguments(const Program& program);

  /// If a kernel throws, `running` is left as its number among the step's launches.
  void run(uint32_t& running);

 private:
  static constexpr size_t kMaxOperands = kernels::LoopPlan::kMaxOperands;

  /// A short elementwise kernel on the CPU is only a function and its addresses.
  struct ShortLoop {
    void run() const { function(operands[0], operands + 1, repeated, count); }

    kernels::FlatLoop::Function function;
    int32_t count;
    unsigned repeated;
    void* operands[kMaxOperands];
  };

  struct Item {
    /// The short loops up to this number run before the call.
    size_t loops_end;
    uint32_t number;
    KernelCall call;
    std::recursive_mutex* generator;
  };

  /// A fused run on the CPU, with the arguments of its head or its sum.
  struct Run {
    kernels::FusedRun members;
    const void* arguments = nullptr;
    kernels::FusedRun::Place terms;
  };

  struct Borrowed {
    KernelList* list;
    Loan loan;
    Ref<Storage> storage;
  };

  /// A word that holds a buffer's address plus `offset`.
  struct Address {
    void* word;
    size_t offset;
  };

  /// Bytes that are a copy of some of the program's arguments.
  struct ArgumentCopy {
    void* to;
    size_t first_byte;
    size_t bytes;
  };

  void add_single(const Program& program, const Program::Call& call);
  void add_cpu_run(const Program& program, const Group& group);
  void add_gpu_run(const Program& program, const Group& group);
  void add_borrowing(Borrowed& borrowed, bool is_start);
  Item& add_item(const Program& program, const Program::Call& call);
  void* new_arguments(size_t bytes);
  const void* copy_of_arguments(const Program::Call& call);
  const void* copy_of_number(const Program::Call& call, size_t operand);
  void refer(void* word, const Program::Operand& operand);
  template <bool kIsTimed>
  void run_steps(uint32_t& running) const;

  // Addresses and calls point into these, so their elements never move.
  std::vector<ShortLoop> loops_;
  std::deque<Element> numbers_;
  std::deque<std::vector<Element>> arguments_;
  std::deque<std::vector<Operand>> operands_;
  std::deque<Run> runs_;
  std::deque<Borrowed> borrowed_;
  std::deque<std::string> run_names_;

  std::vector<Item> items_;
  std::vector<const char*> loop_names_;
  std::vector<std::vector<Address>> addresses_;
  std::vector<ArgumentCopy> argument_copies_;
};

}  // namespace spoolgrad::detail
